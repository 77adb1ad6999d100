# It becomes part of a preloaded library, and is built like one: see preload/CMakeLists.txt.
add_library(ifp_ggml_graph STATIC
    costs.c graph.c masks.c names.c operators.c parts.c plan.c tensors.c)
target_include_directories(ifp_ggml_graph
    PUBLIC ${PROJECT_SOURCE_DIR}/probes ${PROJECT_SOURCE_DIR}/core/base/include)
target_compile_options(ifp_ggml_graph PRIVATE
    -fno-sanitize=all -fno-stack-protector -Wp,-U_FORTIFY_SOURCE)
