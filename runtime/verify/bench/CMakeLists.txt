# The programs of `adtool bench` and `adtool tune`, which link what a check links.
target_sources(ad_verify PRIVATE
  command_line.cpp
  judge.cpp
  profile.cpp
  profiler.cpp
  timed_call.cpp
  timer.cpp
  timing_report.cpp
  workload.cpp)
if(TARGET ad_verify_tensors)
  target_sources(ad_verify_tensors PRIVATE memory_trace.cpp tensor_timing.cpp)
  target_link_libraries(ad_verify_tensors PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
endif()
