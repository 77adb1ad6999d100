add_library(sample_profiles STATIC sample_profiles.c)
target_include_directories(sample_profiles PUBLIC .)
target_link_libraries(sample_profiles PUBLIC ifp_profile PRIVATE ifp_topology)
