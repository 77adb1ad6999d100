ifp_add_layer(kernels
    SOURCES panel.c select.c ref/kernels.c
    USES ifp_base ifp_model)

# Only these files may use wider instructions; select.c checks the CPU before any of them runs.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_sources(ifp_kernels PRIVATE avx2/kernels.c avx512/kernels.c)
    set_source_files_properties(avx2/kernels.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
    set_source_files_properties(avx512/kernels.c PROPERTIES COMPILE_OPTIONS
        "-mavx512f;-mavx512bw;-mavx512vl;-mavx512dq;-mavx512vnni;-mfma;-mf16c")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    target_sources(ifp_kernels PRIVATE neon/kernels.c)
    set_source_files_properties(neon/kernels.c PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
endif()

# The register tiles exist only once their loops are unrolled, so optimise in debug builds too.
# Tracking variables and checking arithmetic through all those copies would take minutes to compile.
target_compile_options(ifp_kernels PRIVATE -O2)
set_property(SOURCE avx2/kernels.c avx512/kernels.c neon/kernels.c APPEND PROPERTY COMPILE_OPTIONS
    -g1 -fno-sanitize=undefined)
