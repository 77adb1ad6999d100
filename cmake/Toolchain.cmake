# Compiler settings shared by every target.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(top_level)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

add_compile_definitions(_GNU_SOURCE IFP_VERSION="${PROJECT_VERSION}")

# Without contraction, a multiply-add is fused only where the code says so, and results do not
# depend on the compiler's mood.
add_compile_options(-ffp-contract=off
    -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef)

# What is installed names no folder of the machine that built it.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
    -ffile-prefix-map=${PROJECT_BINARY_DIR}=.)

# A program then needs only the libraries that it calls, not all that its layers name.
add_link_options(LINKER:--as-needed)

if(IFP_WERROR)
    add_compile_options(-Werror)
endif()
if(IFP_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
if(IFP_LIBFUZZER)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
