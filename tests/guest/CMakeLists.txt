if(IFP_SANITIZE)
    return() # too slow under emulation
endif()
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_executable(team team.c)
target_link_libraries(team PRIVATE OpenMP::OpenMP_C)

add_test(NAME guest COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py --no-build)
set_tests_properties(guest PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77 RUN_SERIAL ON
    ENVIRONMENT INFERPROF_BUILD=${PROJECT_BINARY_DIR})
