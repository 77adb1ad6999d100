add_library(model_fixtures STATIC fixtures.c)
target_link_libraries(model_fixtures PUBLIC ifp_model test_support)

foreach(name gguf synth folder)
    ifp_add_test(${name} SOURCES test_${name}.c USES model_fixtures)
endforeach()
if(IFP_HAVE_CURL)
    ifp_add_test(hub SOURCES test_hub.c mock_hub.c USES model_fixtures Threads::Threads)
endif()

foreach(name gguf safetensors folder_json)
    ifp_add_fuzzer(${name} SOURCES fuzz_${name}.c USES model_fixtures)
endforeach()
ifp_add_test(model_quant SOURCES test_quant.c USES ifp_model)
