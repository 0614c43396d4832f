#include "tape_messages.h"

#include "channel.h"

namespace ad::detail::verify {
namespace {

void pass(Channel channel, TapeRequest& request) {
  channel.pass(request.example, request.recipe, request.inputs, request.seeds);
}

void pass(Channel channel, TapeAnswer& answer) {
  channel.pass(answer.failure, answer.outputs, answer.gradients, answer.errors, answer.epsilon,
               answer.has_stops);
}

}  // namespace

void write_message(std::FILE* file, TapeRequest request) {
  pass({file, true}, request);
}

void write_message(std::FILE* file, TapeAnswer answer) {
  pass({file, true}, answer);
}

TapeRequest read_request(std::FILE* file) {
  TapeRequest request;
  pass({file, false}, request);
  return request;
}

TapeAnswer read_answer(std::FILE* file) {
  TapeAnswer answer;
  pass({file, false}, answer);
  return answer;
}

}  // namespace ad::detail::verify
