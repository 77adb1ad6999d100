target_sources(ifp_probes PRIVATE
    channel.c counting.c graph_probe.c layout.c observer.c phases.c probe.c reads.c receiver.c
    regions.c routing.c source.c source_gains.c source_kernels.c source_operators.c source_passes.c
    source_phases.c source_reads.c source_regions.c source_routing.c)
