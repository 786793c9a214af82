# cmake -DPAGE=page.html -DOUTPUT=page.c -P EmbedPage.cmake
# Inlines the page's styles and modules, and writes it as a C array. It runs no program, so it needs
# no Node and also serves a cross build.
#
# One file cannot hold several ES modules, so each becomes a function that gives its exports. That
# takes them in these forms, at the start of a line, and with no cycles:
#     import { a, b } from "./file.js";
#     export const|function|async function|class name

get_filename_component(folder ${PAGE} DIRECTORY)
file(READ ${PAGE} html)

function(module_name path result)
	file(RELATIVE_PATH relative ${folder} ${path})
	string(MAKE_C_IDENTIFIER ${relative} name)
	set(${result} ${name} PARENT_SCOPE)
endfunction()

# Appends a module to the property `script`, after those that it imports.
function(add_module path)
	module_name(${path} name)
	get_property(state GLOBAL PROPERTY ${name})
	if(state STREQUAL "begun")
		message(FATAL_ERROR "${path} is in a cycle of imports")
	elseif(state)
		return()
	endif()
	set_property(GLOBAL PROPERTY ${name} begun)
	get_filename_component(own_folder ${path} DIRECTORY)
	file(READ ${path} text)
	while(text MATCHES "\nimport ({[^}]*}) from \"([^\"]+)\"")
		set(statement "${CMAKE_MATCH_0}")
		set(names "${CMAKE_MATCH_1}")
		get_filename_component(other ${CMAKE_MATCH_2} ABSOLUTE BASE_DIR ${own_folder})
		add_module(${other})
		module_name(${other} other_name)
		string(REPLACE "${statement}" "\nconst ${names} = ${other_name}" text "${text}")
	endwhile()
	string(REGEX MATCHALL "\nexport (const|function|async function|class) [A-Za-z0-9_]+" exports "${text}")
	list(TRANSFORM exports REPLACE ".* " "")
	list(JOIN exports ", " exports)
	string(REPLACE "\nexport " "\n" text "${text}")
	set_property(GLOBAL APPEND_STRING PROPERTY script
		"const ${name} = (() => {\n${text}return { ${exports} };\n})();\n")
	set_property(GLOBAL PROPERTY ${name} done)
endfunction()

while(html MATCHES "<link rel=\"stylesheet\" href=\"([^\"]+)\">")
	file(READ ${folder}/${CMAKE_MATCH_1} text)
	string(REPLACE "${CMAKE_MATCH_0}" "<style>\n${text}</style>" html "${html}")
endwhile()

string(REGEX MATCH "<script type=\"module\" src=\"([^\"]+)\">" reference "${html}")
add_module(${folder}/${CMAKE_MATCH_1})
get_property(script GLOBAL PROPERTY script)
string(REPLACE "${reference}" "<script type=\"module\">\n${script}" html "${html}")

string(HEX "${html}" bytes)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char pl_html_page[] = {\n${bytes}0 };\n")
