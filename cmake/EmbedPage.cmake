# cmake -DPAGE=page.html -DOUTPUT=page.c -P EmbedPage.cmake
# Inlines the page's styles and scripts, and writes it as a C array. It runs no program of ours, so
# it also serves a cross build.

get_filename_component(folder ${PAGE} DIRECTORY)
file(READ ${PAGE} html)

function(inline_files pattern element)
	while(html MATCHES "${pattern}")
		set(reference "${CMAKE_MATCH_0}")
		file(READ ${folder}/${CMAKE_MATCH_1} text)
		string(REPLACE "${reference}" "<${element}>\n${text}</${element}>" html "${html}")
	endwhile()
	set(html "${html}" PARENT_SCOPE)
endfunction()

inline_files("<link rel=\"stylesheet\" href=\"([^\"]+)\">" style)
inline_files("<script src=\"([^\"]+)\"></script>" script)

string(HEX "${html}" bytes)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char pl_html_page[] = {\n${bytes}0 };\n")
