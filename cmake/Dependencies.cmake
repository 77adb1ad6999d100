find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

option(IFP_WITH_CURL "Download models with libcurl, where it is installed" ON)
if(IFP_WITH_CURL)
    pkg_check_modules(CURL IMPORTED_TARGET libcurl>=7.58) # keeps tokens from other hosts
    pkg_check_modules(CRYPTO IMPORTED_TARGET libcrypto>=1.1) # checksums
endif()
