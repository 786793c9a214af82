pl_add_agent(nvtx nvtx.c)

# Under Spack, GNU libiconv's header comes before glibc's.
find_package(Iconv REQUIRED)
target_link_libraries(perfloom-nvtx PRIVATE Iconv::Iconv)
