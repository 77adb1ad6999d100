add_library(report_fixture STATIC fixture.c)
target_link_libraries(report_fixture PUBLIC ifp_reports test_support PkgConfig::JANSSON)

foreach(subject text data html hostile)
    ifp_add_test(report_${subject} SOURCES test_${subject}.c USES report_fixture)
endforeach()
target_include_directories(test_report_html PRIVATE ${PROJECT_SOURCE_DIR}/reports)
ifp_add_test(report_samples SOURCES test_samples.c USES report_fixture sample_profiles)
ifp_add_fuzzer(report_text SOURCES fuzz_text.c USES report_fixture RUNS 300)
