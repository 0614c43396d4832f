// Cases of the operators that move, cut, join, reduce or pick elements.
#include "cases.h"

namespace op_cases {

using namespace ad;

namespace {

// The middle piece has no adjoint.
Tensor product_of_chunks(const Tensor& x) {
  const auto pieces = chunk<3>(x, 1);
  return pieces[0] * pieces[2];
}

}  // namespace

std::vector<Case> shape_cases() {
  return {
      AD_CASE("A,B,C", "a.reshape(-1, a.size(2))", reshape(a, {-1, a.size(2)})),
      AD_CASE("4,6", "a.reshape(2, 3, 1, 4)", reshape(a, {2, 3, 1, 4})),
      AD_CASE("4,6", "a.view(2, 2, 3, 2)", view(a, {2, 2, 3, 2})),
      AD_CASE("A,B,C", "torch.flatten(a)", flatten(a)),
      AD_CASE("A,B,C,D", "torch.flatten(a, 1, 2)", flatten(a, 1, 2)),
      AD_CASE(":", "torch.flatten(a)", flatten(a)),
      AD_CASE("A,6,C", "a.unflatten(1, (2, -1))", unflatten(a, 1, {2, -1})),
      AD_CASE("A,1,C", "torch.squeeze(a)", squeeze(a)),
      AD_CASE("1,A,1", "a.squeeze((1, 2))", squeeze(a, {1, 2})),
      AD_CASE("A,B", "torch.unsqueeze(a, -1)", unsqueeze(a, -1)),
      AD_CASE("A,B,C", "torch.transpose(a, 0, -1)", transpose(a, 0, -1)),
      AD_CASE("A,B,C,D", "a.permute(2, 0, 3, 1)", permute(a, {2, 0, 3, 1})),
      AD_CASE("A,1,C", "a.expand(2, -1, 4, -1)", expand(a, {2, -1, 4, -1})),
      AD_CASE("A,B", "a.T.exp() + (a * a).T", exp(transpose(a, 0, 1)) + transpose(a * a, 0, 1)),

      AD_CASE("A,B", "a[:, 1:-1]", slice(a, 1, 1, -1)),
      AD_CASE("A,B", "a[:, -400:4000:3]", slice(a, 1, -400, 4000, 3)),
      AD_CASE("A,B", "a[2:1]", slice(a, 0, 2, 1)),
      AD_CASE("A,B", "a[0:]", slice(a, 0, 0)),
      AD_CASE("A,B", "a[:, 1:] - a[:, :-1]", slice(a, 1, 1) - slice(a, 1, 0, -1)),
      AD_CASE("A,5", "torch.narrow(a, -1, -4, 2)", narrow(a, -1, -4, 2)),
      AD_CASE("A,B,C", "torch.select(a, 1, -1)", select(a, 1, -1)),
      AD_CASE("A,B", "torch.cat(a.split(2, 0), 0) * a", cat(split(a, 2, 0), 0) * a),
      AD_CASE("A,B", "a.split(3, 1)[-1]", split(a, 3, 1).back()),
      AD_CASE("A,7", "a.split([2, 0, 5], 1)[2]", split_with_sizes(a, {2, 0, 5}, 1)[2]),
      AD_CASE("A,B", "a.chunk(3, 1)[-1]", chunk(a, 3, 1).back()),
      AD_CASE("A,6", "a[:, :2] * a[:, 4:]", product_of_chunks(a)),
      AD_CASE("A,3,C", "torch.stack(a.unbind(1), 0)", stack(unbind(a, 1), 0)),
      AD_CASE("A,3", "a.unbind(-1)[1]", unbind(a, -1)[1]),
      AD_CASE("A,B; A,2; A,C", "torch.cat([a, b, c, a], 1)", cat({a, b, c, a}, 1)),
      AD_CASE("A,D; int64:C,D", "torch.cat([a, b])", cat({a, b})),
      AD_CASE("A,B; A,B", "torch.stack([a, b, a], -1)", stack({a, b, a}, -1)),
      AD_CASE(":; :", "torch.stack([a, b])", stack({a, b})),

      AD_CASE("positive:A,B", "torch.sum(a, (0, 1))", sum(a)),
      AD_CASE("A,B", "torch.sum(a, -1)", sum(a, -1)),
      AD_CASE("A,B,C", "torch.sum(a, 1, True)", sum(a, 1, true)),
      AD_CASE("A,B,C", "torch.sum(a, (0, 2))", sum(a, {0, 2})),
      AD_CASE("positive:A,B", "torch.mean(a, (0, 1))", mean(a)),
      AD_CASE("A,B", "torch.mean(a, -1)", mean(a, -1)),
      AD_CASE("A,B,C", "torch.mean(a, 1, True)", mean(a, 1, true)),
      AD_CASE("A,B,C", "torch.mean(a, (0, 2))", mean(a, {0, 2})),
      AD_CASE("A,B", "torch.amax(a, (0, 1))", amax(a)),
      AD_CASE("A,B", "torch.amax(a, -1)", amax(a, -1)),
      AD_CASE("A,B,C", "torch.amax(a, 1, True)", amax(a, 1, true)),
      AD_CASE("A,B,C", "torch.amax(a, (0, 2))", amax(a, {0, 2})),
      AD_CASE("A,B", "torch.amin(a, (0, 1))", amin(a)),
      AD_CASE("A,B", "torch.amin(a, -1)", amin(a, -1)),
      AD_CASE("A,B,C", "torch.amin(a, 1, True)", amin(a, 1, true)),
      AD_CASE("A,B,C", "torch.amin(a, (0, 2))", amin(a, {0, 2})),
      AD_CASE("A,B", "torch.logsumexp(a, (0, 1))", logsumexp(a)),
      AD_CASE("A,B", "torch.logsumexp(a, -1)", logsumexp(a, -1)),
      AD_CASE("A,B,C", "torch.logsumexp(a, 1, True)", logsumexp(a, 1, true)),
      AD_CASE("A,B,C", "torch.logsumexp(a, (0, 2))", logsumexp(a, {0, 2})),
      AD_CASE(":", "torch.sum(a, 0)", sum(a, 0)),
      AD_CASE("A,B", "torch.sum(a, 0)", sum(a, 0)),
      AD_CASE("A,1", "a.expand(3, -1, 4).sum((0, 1))", sum(expand(a, {3, -1, 4}), {0, 1})),
      AD_CASE("bool:A,B", "torch.sum(a, 0)", sum(a, 0)),
      AD_CASE("int32:A,B", "torch.sum(a)", sum(a)),
      AD_CASE("ties:A,B", "torch.amax(a, 1)", amax(a, 1)),
      AD_CASE("ties:A,B", "torch.amin(a, 0)", amin(a, 0)),
      AD_CASE("int32:A,B", "torch.amax(a, 1)", amax(a, 1)),
      AD_CASE("special:9,3", "torch.amax(a, 1)", amax(a, 1)),
      AD_CASE("special:2,40", "torch.amin(a, 0)", amin(a, 0)),
      AD_CASE("special:2,40", "torch.amin(a, 1)", amin(a, 1)),
      AD_CASE("wide:A,B", "torch.logsumexp(a, 1)", logsumexp(a, 1)),
      AD_CASE("bias:A,B", "torch.logsumexp(a, 1)", logsumexp(a, 1)),
      AD_CASE("A,B", "torch.var(a)", var(a)),
      AD_CASE("A,B,C", "torch.var(a, (0, 1), correction=0, keepdim=True)", var(a, {0, 1}, 0, true)),
      AD_CASE("ties:A,B", "torch.argmax(a)", argmax(a)),
      AD_CASE("ties:A,B,C", "torch.argmax(a, 1, True)", argmax(a, 1, true)),
      AD_CASE("ties:A,B", "torch.argmin(a, -1)", argmin(a, -1)),
      AD_CASE("int64:A,B", "torch.argmin(a, 0)", argmin(a, 0)),
      AD_CASE("special:9,4", "torch.argmax(a, 1)", argmax(a, 1)),
      AD_CASE("mask:A,D", "torch.any(a, 1)", any(a, 1)),
      AD_CASE("ties:A,D", "torch.all(a, 0)", all(a, 0)),

      AD_CASE("indexA:C,D; A,B", "F.embedding(a, b)", embedding(a, b)),
      AD_CASE("indexA:M; A,B", "F.embedding(a.int(), b)", embedding(to(a, kInt32), b)),
      AD_CASE("indexA:C; A,D", "F.linear(F.embedding(a, b), b)", linear(embedding(a, b), b)),
      AD_CASE("A,B,C; indexB:M", "torch.index_select(a, 1, b)", index_select(a, 1, b)),
      AD_CASE("int32:A,D; indexD:M", "torch.index_select(a, -1, b)", index_select(a, -1, b)),
      AD_CASE("A,B; indexB:A,M", "torch.gather(a, 1, b)", gather(a, 1, b)),
      AD_CASE("A,4,C; indexA:M,2,C", "torch.gather(a, 0, b)", gather(a, 0, b)),
      AD_CASE("5,B; int64:M; M,B", "torch.index_add(a, 0, b.abs(), c)", index_add(a, 0, abs(b), c)),
  };
}

}  // namespace op_cases
