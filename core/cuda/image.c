/* The fatbin that nvcc made of kernels/kernels.cu. */
__asm__(".section .rodata\n"
        ".balign 64\n"
        ".globl ifp_cuda_image\n"
        ".hidden ifp_cuda_image\n"
        "ifp_cuda_image:\n"
        ".incbin \"" FATBIN_PATH "\"\n"
        ".previous\n");
