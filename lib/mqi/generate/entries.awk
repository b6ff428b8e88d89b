# entries.awk - write the C source of libmqmcb's entry points, which lib/mqi/cobol/call.h explains.

# Lists the integers and the strings of a structure, those of the structures inside it included.
function list_parts(name, start,    i, type, at) {
	for (i = 1; i <= fields[name]; i++) {
		type = field_type[name, i]
		at = start + field_offset[name, i]
		if (type in size)
			list_parts(type, at)
		else if (is_integer(type))
			integers = integers " { " at ", " width_of(type) " },"
	}
	if (name == "MQCHARV")
		strings = strings " " start ","
}

function print_shape(name,    version, lengths) {
	integers = strings = ""
	list_parts(name, 0)
	for (version = 1; version <= last_version[name]; version++)
		lengths = lengths " " length_at[name, version] ","
	print "\nstatic const struct qd_cobol_shape " name "_shape = {"
	print "\t.bytes = " size[name] ","
	if (lengths != "")
		print "\t.version_bytes = {" lengths " },"
	print "\t.integers = {" integers " },"
	if (strings != "")
		print "\t.strings = {" strings " },\n\t.string_count = " gsub(/,/, ",", strings) ","
	print "};\n_Static_assert(" size[name] " <= QD_COBOL_STRUCTURE_MAX, \"room for " name "\");"
}

function shape_of(type) {
	sub(/^P/, "", type)
	return type in size ? type : ""
}

function kind_of(type) {
	if (shape_of(type) != "")
		return (type == "PMQCNO" ? "CONNECT_OPTIONS" : "STRUCTURE") ", &" shape_of(type) "_shape"
	if (is_integer(type))
		return "NUMBER, NULL"
	if (type ~ /^P/ && is_integer(substr(type, 2)))
		return (width_of(substr(type, 2)) == 8 ? "LONG_RESULT" : "RESULT") ", NULL"
	return (type in c_type ? toupper(type) : "BYTES") ", NULL"
}

function print_entry(name,    i, type, declared, passed, list) {
	for (i = 1; i <= parameters[name]; i++) {
		type = parameter_type[name, i]
		declared = declared (i > 1 ? ", " : "") "void *" parameter_name[name, i]
		list = list "\t\t{ " parameter_name[name, i] ", QD_COBOL_" kind_of(type) " },\n"
		passed = passed (i > 1 ? ",\n" : "\n") "\t\t" (is_integer(type) ? "(" type ")" : "")
		passed = passed "call.arguments[" (i - 1) "]." (is_integer(type) ? "number" : "pointer")
	}
	print "\n__attribute__((visibility(\"default\"))) int qd_cobol_" name "(" declared ");"
	print "int qd_cobol_" name "(" declared ")\n{"
	print "\tconst struct qd_cobol_parameter parameters[] = {\n" list "\t};"
	print "\tstruct qd_cobol_call call;"
	print "\tint reason = qd_cobol_enter(&call, parameters, " parameters[name] ");\n"
	print "\tif (reason != 0)\n\t\treturn reason;"
	print "\t" name "(" passed ");"
	print "\tqd_cobol_leave(&call);\n\treturn 0;\n}"
}

END {
	print "/* entries.c - the entry points of libmqmcb, made from the table in lib/mqi/table. */"
	print "#include \"mqi/cobol/call.h\""
	for (n = 1; n <= verbs; n++) {
		for (p = 1; p <= parameters[verb[n]]; p++) {
			shape = shape_of(parameter_type[verb[n], p])
			if (shape != "" && !printed[shape]++)
				print_shape(shape)
		}
		print_entry(verb[n])
	}
}
