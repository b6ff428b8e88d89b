# copybooks.awk - write every copybook into the directory named by the variable folder.
#
# The variable encoding names the constant that MQENC-NATIVE equals there, which is all that
# differs between byte orders.  The text keeps to columns 7 to 72 and its comments start with *>,
# so it suits both fixed and free format.

function hyphenate(name) {
	gsub(/_/, "-", name)
	return toupper(name)
}

function start_copybook(name, heading) {
	close(file)
	file = folder "/" name ".cpy"
	print "      *> " name " - " heading > file
	print "      *> Made from qdeck's table; see qdeck-cobol(7)." > file
}

# An entry that is too long for one line has its clauses on the next.
function print_entry(level, name, clauses,    line) {
	line = sprintf("%" (level / 5 * 2 + 4) "s%d %s", "", level, name)
	if (clauses == "")
		print line "." > file
	else if (length(clauses) > 71 - 46 || length(line) > 45)
		printf "%s\n%20s%s.\n", line, "", clauses > file
	else
		printf "%-45s %s.\n", line, clauses > file
}

function quote(text) {
	return text ~ /^ *$/ ? "SPACES" : "'" text "'"
}

function literal_of(name) {
	if (kind[name] == "number")
		return sprintf("%d", number_of(value[name]))
	if (kind[name] == "zeros")
		return "LOW-VALUES"
	return kind[name] == "byte" ? "X'" substr(value[name], 3) "'" : quote(value[name])
}

function picture_of(name) {
	if (kind[name] == "number")
		return "PIC S9(9) BINARY"
	if (kind[name] == "byte")
		return "PIC X(1)"
	return "PIC X(" (kind[name] == "zeros" ? value[name] : length(value[name])) ")"
}

function write_constants(name, heading, wanted,    s, i, member) {
	start_copybook(name, heading)
	for (s = 1; s <= sets; s++) {
		if (set_header[s] != wanted || !set_size[s])
			continue
		print "\n      *> " set_title[s] > file
		for (i = 1; i <= set_size[s]; i++) {
			member = set_member[s, i]
			print_entry(10, hyphenate(member), picture_of(member) " VALUE " literal_of(member))
		}
	}
}

# A number may be a sum of constants.
function initial_value(type, text,    i, count, term, sum) {
	if (is_pointer(type))
		return "NULL"
	if (text in kind)
		return literal_of(text)
	if (type ~ /^MQBYTE/)
		return "LOW-VALUES"
	if (type ~ /^MQCHAR/)
		return quote(substr(text, 2, length(text) - 2))
	count = split(text, term, "+")
	for (i = 1; i <= count; i++)
		sum += number_of(term[i] in kind ? value[term[i]] : term[i])
	return sprintf("%d", sum)
}

function clauses_of(type, bytes, text,    clauses) {
	if (is_pointer(type))
		clauses = "POINTER"
	else if (is_integer(type))
		clauses = bytes == 8 ? "PIC S9(18) BINARY" : "PIC S9(9) BINARY"
	else
		clauses = "PIC X(" bytes ")"
	return clauses (with_values ? " VALUE " initial_value(type, text) : "")
}

# The elements of a table can only differ in value if it redefines other items.
function print_table(level, name, type, count, text,    i, given, word, values) {
	given = split(text, word, " ")
	values = substr(name, 1, 23) "-VALUES"
	print_entry(level, values, "")
	for (i = 1; i <= count; i++)
		print_entry(level + 5, "FILLER", clauses_of(type, 4, word[i < given ? i : given]))
	printf "%10s%d %s\n%20sREDEFINES %s\n", "", level, name, "", values > file
	printf "%20sPIC S9(9) BINARY OCCURS %d.\n", "", count > file
}

function print_padding(level, bytes) {
	if (bytes > 0)
		print_entry(level, "FILLER", clauses_of("MQBYTE", bytes, ""))
}

# COBOL pads nothing by itself.  An array of one element stands for data of any length, which the
# program declares after the copybook.
function print_fields(level, name, prefix,    i, at, item, type, count, bytes) {
	for (i = 1; i <= fields[name]; i++) {
		type = field_type[name, i]
		count = field_count[name, i]
		if (count == 1)
			return
		item = prefix "-" toupper(field_name[name, i])
		bytes = width_of(type) * (count ? count : 1)
		print_padding(level, field_offset[name, i] - at)
		if (type in size) {
			print_entry(level, item, "")
			print_fields(level + 5, type, item)
		} else if (count && is_integer(type)) {
			print_table(level, item, type, count, field_default[name, i])
		} else {
			print_entry(level, item, clauses_of(type, bytes, field_default[name, i]))
		}
		at = field_offset[name, i] + bytes
	}
	print_padding(level, size[name] - at)
}

function write_structure(name, suffix) {
	with_values = suffix == "V"
	start_copybook(copybook[name] suffix, title[name])
	print_entry(10, cobol_name[name], "")
	print_fields(15, name, cobol_name[name])
}

END {
	value["MQENC_NATIVE"] = value[encoding]
	write_constants("CMQV", "The constants of the MQI", "cmqc")
	write_constants("CMQCFV", "The constants of event messages", "cmqcfc")
	write_constants("CMQXV", "The constants of channel definitions", "cmqxc")
	for (n = 1; n <= structures; n++) {
		write_structure(structure[n], "V")
		write_structure(structure[n], "L")
	}
}
