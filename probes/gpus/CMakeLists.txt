target_sources(ifp_probes PRIVATE device_files.c gpus.c monitor.c nvml.c)
