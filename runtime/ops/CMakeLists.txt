target_sources(ad_runtime PRIVATE
  activation.cpp addition.cpp arithmetic.cpp attention.cpp bounds.cpp compare.cpp convert.cpp
  convolution.cpp factories.cpp heads.cpp host.cpp index.cpp join.cpp loss.cpp map.cpp mask.cpp math.cpp
  matrices.cpp norm.cpp pooling.cpp power.cpp print.cpp product.cpp reduce.cpp reduction.cpp slice.cpp
  softmax.cpp split.cpp storage.cpp update.cpp view.cpp window.cpp)
