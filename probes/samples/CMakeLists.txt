target_sources(ifp_probes PRIVATE
    categories.c flush.c index.c modules.c places.c samples.c spaces.c
    code/graph.c code/patterns.c code/shape.c code/unoptimised.c
    elf/image.c elf/lines.c elf/symbols.c elf/unwind.c
    jit/map_files.c jit/perf_map.c)
target_link_libraries(ifp_probes PRIVATE PkgConfig::ELFUTILS)

if(IFP_HAVE_ZYDIS)
    target_sources(ifp_probes PRIVATE code/x86.c)
    target_compile_definitions(ifp_probes PRIVATE IFP_HAVE_ZYDIS)
    target_link_libraries(ifp_probes PRIVATE Zydis::Zydis)
endif()

if(IFP_HAVE_LIBIBERTY)
    target_sources(ifp_probes PRIVATE demangle.c)
    target_compile_definitions(ifp_probes PRIVATE LIBIBERTY_DEMANGLE_H="${LIBIBERTY_HEADER}")
    # It is a static library, whose names must not leak from our shared one.
    target_link_libraries(ifp_probes PRIVATE ${LIBIBERTY_LIBRARY} -Wl,--exclude-libs,libiberty.a)
else()
    target_sources(ifp_probes PRIVATE demangle_absent.c)
endif()
