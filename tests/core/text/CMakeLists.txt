add_library(text_fixtures STATIC fixtures.c)
target_include_directories(text_fixtures PUBLIC ${PROJECT_SOURCE_DIR}/core/text)
target_link_libraries(text_fixtures PUBLIC ifp_text test_support)

ifp_add_test(sampler SOURCES test_sampler.c USES text_fixtures)
ifp_add_test(splitter SOURCES test_splitter.c USES text_fixtures)
ifp_add_test(tokenizer SOURCES test_tokenizer.c USES text_fixtures)
ifp_add_test(bad_vocabs SOURCES test_bad_vocabs.c USES text_fixtures)
ifp_add_test(vectors SOURCES test_vectors.c USES ifp_text ifp_model)

ifp_add_fuzzer(text SOURCES fuzz_text.c USES text_fixtures)
ifp_add_fuzzer(vocab SOURCES fuzz_vocab.c USES text_fixtures)
ifp_add_fuzzer(template SOURCES fuzz_template.c USES ifp_text RUNS 10000)

add_executable(render_chat render_chat.c)
target_link_libraries(render_chat PRIVATE ifp_text)
