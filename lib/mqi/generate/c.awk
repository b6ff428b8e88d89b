# c.awk - copy the file named by the variable template, filling in each line that is a marker.
#
#   @constants HEADER@    that header's constants
#   @structures HEADER@   its structures and their initialisers
#   @verbs@               the prototypes
#   @names@               for each set, a function that names its numbers
#   @layout@              an assertion for every offset, size and length in the table
#   @list PREFIX...@      X(NAME) for each value of those sets, as the body of a macro
#   @reasons@             X(NAME, number) for each reason, less its prefix, likewise

# The characters of a constant as C spells them, each between the two texts given.
function spell(name, before, behind,    i, count, all) {
	count = kind[name] == "zeros" ? value[name] + 0 : length(value[name])
	for (i = 1; i <= count; i++)
		all = all before (kind[name] == "zeros" ? "\\0" : substr(value[name], i, 1)) behind
	return all
}

function is_text(name) {
	return name in kind && (kind[name] == "string" || kind[name] == "zeros")
}

function print_define(name, text) {
	printf "#define %-35s %s\n", name, text
}

# Unlike the string, its _ARRAY twin fills a field with no room for a final zero in C++ too.
function print_constant(name,    list) {
	if (is_text(name)) {
		print_define(name, "\"" spell(name, "", "") "\"")
		list = spell(name, "'", "',")
		print_define(name "_ARRAY", substr(list, 1, length(list) - 1))
	} else if (kind[name] == "character") {
		print_define(name, "'" value[name] "'")
	} else if (kind[name] == "byte") {
		print_define(name, "'\\" substr(value[name], 2) "'")
	} else {
		print_define(name, value[name] ~ /^-/ ? "(" value[name] ")" : value[name])
	}
}

function print_constants(wanted,    s, i) {
	for (s = 1; s <= sets; s++) {
		if (set_header[s] != wanted || !set_size[s])
			continue
		print "\n/* " set_title[s] " */"
		for (i = 1; i <= set_size[s]; i++)
			print_constant(set_member[s, i])
	}
}

# The last of an array's values stands for all the rest.
function array_initialiser(text, count,    i, given, word, all) {
	given = split(text, word, " ")
	for (i = 1; i <= count; i++)
		all = all (i > 1 ? ", " : "") word[i < given ? i : given]
	return "{ " all " }"
}

function initialiser(type, count, text) {
	if (type in size)
		return "{ " type "_DEFAULT }"
	if (is_pointer(type))
		return "NULL"
	if (is_text(text))
		return "{ " text "_ARRAY }"
	if (text ~ /^"/)
		return "{ " text " }"
	if (text == "")
		return count || type ~ /^MQ(CHAR|BYTE)[0-9]/ ? "{ 0 }" : "0"
	return count ? array_initialiser(text, count) : text
}

function print_initialiser(name, macro, varied,    i, text) {
	print "#define " macro " \\"
	for (i = 1; i <= fields[name]; i++) {
		text = field_default[name, i]
		if (varied && (name, field_name[name, i]) in variant_default)
			text = variant_default[name, field_name[name, i]]
		text = initialiser(field_type[name, i], field_count[name, i], text)
		print "\t" text (i < fields[name] ? ", \\" : "")
	}
}

function print_structure(name,    i, count) {
	print "\n/* " title[name] " */"
	print "typedef struct tag" name " {"
	for (i = 1; i <= fields[name]; i++) {
		count = field_count[name, i]
		print "\t" field_type[name, i] " " field_name[name, i] (count ? "[" count "]" : "") ";"
	}
	print "} " name ", *P" name ", **PP" name ";\n"
	print_initialiser(name, name "_DEFAULT", 0)
	if (name in variant)
		print_initialiser(name, name "_" variant[name] "_DEFAULT", 1)
	print "typedef char qd_" name "_must_not_be_packed[sizeof(" name ") == " size[name] " ? 1 : -1];"
}

function print_structures(wanted,    n) {
	for (n = 1; n <= structures; n++)
		if (header_of[structure[n]] == wanted)
			print_structure(structure[n])
}

function declared_type(type) {
	return type in size ? "PMQVOID" : type in c_type ? c_type[type] : type
}

# The names are in comments, so that no macro of a program's can upset a prototype.
function print_verbs(    n, name, i) {
	for (n = 1; n <= verbs; n++) {
		name = verb[n]
		print "\n/* " title[name] " */\nvoid MQENTRY " name "("
		for (i = 1; i <= parameters[name]; i++)
			printf "\t%s /* %s */%s\n", declared_type(parameter_type[name, i]),
				parameter_name[name, i], (i < parameters[name] ? "," : ");")
	}
}

# Whether a constant is a value that a field may hold, and no bound, mask, length or version.
function is_value(name) {
	if (kind[name] != "number" || name ~ /_MASK$|_STRUC_LENGTH|_VERSION_[0-9]|_CURRENT_VERSION$/)
		return 0
	return name !~ /^MQ[A-Z]+_((SYSTEM|APPL|USER|IMS|IMS_NACK_1A_REASON)_)?(FIRST|LAST)$/ ||
		name ~ /^MQ(TT|CFC)_/
}

# Of several names for one number, the first in the table is the one that is shown.
function is_first_name(s, name) {
	return is_value(name) && !named[s, number_of(value[name])]++
}

function print_names(    s, i, name) {
	for (s = 1; s <= sets; s++) {
		if (set_of[set_prefix[s]] != s || set_prefix[s] == "MQ" || !has_values(s))
			continue
		print "\nQD_MQI_NAMER char *" set_prefix[s] "_STR(MQLONG value)\n{\n\tswitch (value) {"
		for (i = 1; i <= set_size[s]; i++) {
			name = set_member[s, i]
			if (is_first_name(s, name))
				print "\tcase " value[name] ": return QD_MQI_NAME(\"" name "\");"
		}
		print "\tdefault: return QD_MQI_NAME(\"\");\n\t}\n}"
	}
}

function has_values(s,    i) {
	for (i = 1; i <= set_size[s]; i++)
		if (is_value(set_member[s, i]))
			return 1
	return 0
}

function print_layout(    n, name, i) {
	for (n = 1; n <= structures; n++) {
		name = structure[n]
		print "\nSIZE(" name ", " size[name] ");"
		for (i = 1; i <= fields[name]; i++)
			print "OFFSET(" name ", " field_name[name, i] ", " field_offset[name, i] ");"
		if (name in last_version)
			print "SIZE(" name ", " name "_CURRENT_LENGTH);"
	}
}

function print_list(prefix,    s, i) {
	s = set_of[prefix]
	for (i = 1; i <= set_size[s]; i++)
		if (is_value(set_member[s, i]))
			print "\tX(" set_member[s, i] ") \\"
}

function print_reasons(    s, i, name) {
	s = set_of["MQRC"]
	for (i = 1; i <= set_size[s]; i++) {
		name = set_member[s, i]
		if (is_first_name(s, name) && name != "MQRC_NONE")
			print "\tX(" substr(name, length("MQRC_") + 1) ", " value[name] ") \\"
	}
}

function fill_in(marker,    word, words, i) {
	words = split(marker, word, " ")
	if (word[1] == "constants")
		print_constants(word[2])
	else if (word[1] == "structures")
		print_structures(word[2])
	else if (word[1] == "verbs")
		print_verbs()
	else if (word[1] == "names")
		print_names()
	else if (word[1] == "layout")
		print_layout()
	else if (word[1] == "list")
		for (i = 2; i <= words; i++)
			print_list(word[i])
	else if (word[1] == "reasons")
		print_reasons()
	else
		fail(template " has the unknown marker " marker)
}

END {
	while ((status = (getline line < template)) > 0) {
		if (line ~ /^@.*@$/)
			fill_in(substr(line, 2, length(line) - 2))
		else
			print line
	}
	if (status < 0)
		fail("cannot read " template)
}
