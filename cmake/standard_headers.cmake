# Precompiles the standard headers for the libraries of many small files, where they take a third of the time.
foreach(library adtool_analysis adtool_transform ad_runtime ad_verify ad_verify_structure ad_verify_tensors)
  if(TARGET ${library})
    target_precompile_headers(${library} PRIVATE <algorithm> <array> <cmath> <functional> <map> <memory> <optional>
                                                 <set> <span> <sstream> <string> <unordered_map> <vector>)
  endif()
endforeach()
