ifp_add_layer(kernels
    SOURCES choices.c panel.c select.c variants.c ref/kernels.c
    USES ifp_base ifp_model)
ifp_list_isas_in(ifp_kernels select.c)

# The register tiles exist only once their loops are unrolled, so optimise in debug builds too.
# Tracking variables and checking arithmetic through all those copies would take minutes to compile.
target_compile_options(ifp_kernels PRIVATE -O2)
set(unchecked -g1 -fno-sanitize=undefined)
if(IFP_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # So would watching the scopes of their locals. Every access is still checked, by a call.
    list(APPEND unchecked -fno-sanitize-address-use-after-scope
        --param=asan-instrumentation-with-call-threshold=0)
endif()
ifp_add_isa_source(ifp_kernels AVX2 avx2/kernels.c ${unchecked})
ifp_add_isa_source(ifp_kernels AVX_VNNI avx2/vnni.c ${unchecked})
ifp_add_isa_source(ifp_kernels AVX512 avx512/kernels.c ${unchecked})
ifp_add_isa_source(ifp_kernels AVX512_BF16 avx512/bf16.c ${unchecked})
ifp_add_isa_source(ifp_kernels AMX avx512/amx.c ${unchecked})
# On Arm, GCC schedules before it allocates registers, and then spills the tiles. Clang ignores this.
ifp_add_isa_source(ifp_kernels NEON neon/kernels.c ${unchecked}
    -fno-schedule-insns -Wno-ignored-optimization-argument)
ifp_add_isa_source(ifp_kernels I8MM neon/i8mm.c ${unchecked})
