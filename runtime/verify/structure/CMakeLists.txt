# The structural tier. Its time goes into the proofs, so they are optimised the most.
add_library(ad_verify_structure OBJECT
  capture.cpp comparison.cpp divergence.cpp formulas.cpp graph.cpp graph_support.cpp kernels.cpp memory.cpp
  prover.cpp report_transfer.cpp row_kernels.cpp source_lines.cpp unseen_writes.cpp)
add_library(ad_verify_proofs OBJECT evaluation.cpp field.cpp indexing.cpp normal_form.cpp)
target_compile_options(ad_verify_structure PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
foreach(part ad_verify_structure ad_verify_proofs)
  target_compile_features(${part} PRIVATE cxx_std_20)
  target_include_directories(${part} PRIVATE ../.. ../../include)
  target_sources(ad_verify_tensors PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
