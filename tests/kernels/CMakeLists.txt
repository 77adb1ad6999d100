ifp_add_test(kernels SOURCES test_kernels.c USES ifp_kernels)

# The AVX-512 kernels again, on emulated intrinsics and under other names.
set(kernels ${PROJECT_SOURCE_DIR}/core/kernels)
add_library(emulated_avx512 OBJECT ${kernels}/avx512/kernels.c)
target_include_directories(emulated_avx512 PRIVATE emulated ${kernels})
target_compile_definitions(emulated_avx512 PRIVATE
    ifp_kernels_avx512=ifp_kernels_emulated_avx512)
target_compile_options(emulated_avx512 PRIVATE -O0 -Wno-psabi -fno-sanitize=undefined)
target_link_libraries(emulated_avx512 PRIVATE ifp_kernels)
set_target_properties(emulated_avx512 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(test_kernels PRIVATE emulated_avx512)
