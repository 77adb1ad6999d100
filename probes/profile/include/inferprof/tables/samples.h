/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Sampled code", "[Functions and loops](functions.md) says how these are found. "
                            "Addresses are those of the module's file, as `objdump` shows them.")

IFP_TABLE(modules, IFP_ROW_MODULE, ifp_module_row,
          "The programs and libraries in which samples fell.", .max_rows = FEW_ROWS,
          .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_ID(ifp_module_row, id, "")
IFP_TEXT(ifp_module_row, path, "or a name such as `[kernel]` or `[anonymous]`", .required = true)
IFP_TEXT(ifp_module_row, note, "what it lacks, such as symbols or source lines", .join = JOIN_FIRST)
IFP_TABLE_END

IFP_TABLE(functions, IFP_ROW_FUNCTION, ifp_function_row, "", .max_rows = FEW_ROWS,
          .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_ID(ifp_function_row, id, "")
IFP_REFERENCE(ifp_function_row, module, IFP_ROW_MODULE, "")
IFP_TEXT(ifp_function_row, name,
         "demangled; NULL if no symbol covers the code, and never the name of a symbol nearby")
IFP_INTEGER(ifp_function_row, address,
            "of its start; NULL for code of the module that is in no known function")
IFP_TEXT(
    ifp_function_row, category,
    "`binary`, `openmp`, `mpi`, `math`, `system`, `pthread`, `io`, `string`, `memory` or `other`",
    .required = true)
IFP_TEXT(ifp_function_row, file, "its source file")
IFP_INTEGER(ifp_function_row, line, "of its first instruction")
IFP_TEXT(ifp_function_row, kernel, "the kernel that it belongs to, for a function of ggml's",
         .join = JOIN_FIRST)
IFP_CHOICE(ifp_function_row, family, families, "of that kernel", .join = JOIN_MOST)
IFP_INTEGER(ifp_function_row, is_helper,
            "1 if it may serve several kernels, so that its callers tell more", .maximum = 1,
            .join = JOIN_MOST)
IFP_CHOICE(ifp_function_row, routine, routines, "what its name tells of its work")
IFP_TEXT(ifp_function_row, half_type, "`float16` or `bfloat16`, for a `half` routine")
IFP_INTEGER(ifp_function_row, is_outlined, "1 for the body of an OpenMP region", .maximum = 1)
IFP_TABLE_END

IFP_TABLE(sites, IFP_ROW_SITE, ifp_site_row,
          "The parts of a function: each innermost loop, and all that lies outside them.",
          .max_rows = FEW_ROWS, .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_ID(ifp_site_row, id, "")
IFP_REFERENCE(ifp_site_row, function, IFP_ROW_FUNCTION, "")
IFP_INTEGER(ifp_site_row, is_loop, "1 for a loop", .maximum = 1)
IFP_INTEGER(ifp_site_row, address, "of its start")
IFP_INTEGER(ifp_site_row, end_address, "just past its end")
IFP_TEXT(ifp_site_row, file, "its source file")
IFP_INTEGER(ifp_site_row, line, "in that file")
IFP_INTEGER(ifp_site_row, vector_bits,
            "the width of its arithmetic: 0 for scalar code, 128, 256 or 512", .maximum = MAX_INDEX)
IFP_INTEGER(ifp_site_row, waiting, "1 if time here is spin time", .maximum = 1)
IFP_INTEGER(ifp_site_row, unoptimised,
            "1 if its function's instructions are those of a [build without "
            "optimisation](functions.md#unoptimised-code); NULL if they were not read",
            .maximum = 1)
IFP_TABLE_END

IFP_TABLE(frames, IFP_ROW_FRAME, ifp_frame_row, "The tree of callers.", .max_rows = FEW_ROWS,
          .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_ID(ifp_frame_row, id, "")
IFP_LINK(ifp_frame_row, parent, IFP_ROW_FRAME,
         "a lower one; -1 for the outermost frame that is known")
IFP_REFERENCE(ifp_frame_row, function, IFP_ROW_FUNCTION, "")
IFP_TABLE_END

IFP_TABLE(samples, IFP_ROW_SAMPLE, ifp_sample_row, "", .max_rows = MANY_ROWS,
          .window = WINDOW_TOTALS)
IFP_REFERENCE(ifp_sample_row, thread, IFP_ROW_THREAD, "", .key = true)
IFP_REFERENCE(ifp_sample_row, site, IFP_ROW_SITE, "", .key = true)
IFP_LINK(ifp_sample_row, caller, IFP_ROW_FRAME,
         "the function that called the site's; -1 if unknown", .key = true)
IFP_INTEGER(ifp_sample_row, samples,
            "how many; 0 in the module `[unsampled]`, which holds time that no sample speaks for",
            .required = true, .is_total = true)
IFP_REAL(ifp_sample_row, time_s, "the CPU time that they stand for", .required = true,
         .is_total = true)
IFP_TABLE_END
