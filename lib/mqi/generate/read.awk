# read.awk - read the table into arrays, for one of the writers beside this file.
#
# It is POSIX awk, so that building needs nothing more.  ../table/README.md gives the syntax.
# A writer runs in END, and finds these; lists count from 1, in the table's order.
#
#   sets           set_prefix[s], set_title[s], set_header[s], set_size[s], set_member[s, i];
#                  set_of[prefix] is the s of a set that the table spells out
#   by constant    kind[name] (number, character, byte, string, zeros), value[name]
#   structures     structure[n]; by name: size, title, header_of, copybook, cobol_name, fields,
#                  length_at[name, version], last_version, variant, variant_default[name, field]
#   by name and i  field_offset, field_name, field_type, field_count (0: no array), field_default
#   verbs          verb[n]; by name: title, parameters, parameter_type and parameter_name[name, i]

function fail(why) {
	printf "%s:%d: %s\n", FILENAME, FNR, why | "cat >&2"
	failed = 1
	exit 1
}

# The line without its first few words.
function after(words,    text) {
	text = $0
	while (words-- > 0)
		sub(/^[ \t]*[^ \t]+[ \t]*/, "", text)
	return text
}

function repeat(text, count,    all) {
	while (count-- > 0)
		all = all text
	return all
}

# Not every awk reads hexadecimal.
function number_of(text,    i, number) {
	if (text !~ /^0x/)
		return text + 0
	for (i = 3; i <= length(text); i++)
		number = number * 16 + index("0123456789ABCDEF", substr(text, i, 1)) - 1
	return number
}

function is_pointer(type) {
	return type == "MQPTR" || type ~ /^PMQ/
}

function is_integer(type) {
	return type ~ /^MQ(LONG|HCONN|HOBJ|INT64|HMSG)$/
}

function width_of(type) {
	if (type in size)
		return size[type]
	if (is_pointer(type) || is_integer(type))
		return type ~ /^MQ(LONG|HCONN|HOBJ)$/ ? 4 : 8
	return match(type, /[0-9]+$/) ? substr(type, RSTART) + 0 : 1
}

function start_set(prefix, heading) {
	set_prefix[++sets] = prefix
	set_title[sets] = heading
	set_header[sets] = header
}

function define(suffix, text,    name, word) {
	name = set_prefix[sets] "_" suffix
	if (name in kind)
		fail(name " is defined twice")
	set_member[sets, ++set_size[sets]] = name
	split(text, word, " ")
	if (text ~ /^(-?[0-9]+|0x[0-9A-F]+)$/)
		set_value(name, "number", text)
	else if (text ~ /^'.'$/)
		set_value(name, "character", substr(text, 2, 1))
	else if (text ~ /^"[^"]*"$/)
		set_value(name, "string", substr(text, 2, length(text) - 2))
	else if (text ~ /^blanks [0-9]+$/)
		set_value(name, "string", repeat(" ", word[2] + 0))
	else if (text ~ /^(zeros [0-9]+|byte 0x[0-9A-F][0-9A-F])$/)
		set_value(name, word[1], word[2])
	else
		fail(name " has a value of no known kind: " text)
}

function set_value(name, its_kind, its_value) {
	kind[name] = its_kind
	value[name] = its_value
}

# A line such as "versions 1:324 2:364".
function define_versions(with_numbers,    i, pair) {
	for (i = 2; i <= NF; i++) {
		if (split($i, pair, ":") != 2)
			fail("expected VERSION:LENGTH, not " $i)
		if (with_numbers)
			define("VERSION_" pair[1], pair[1])
		define("LENGTH_" pair[1], pair[2])
		length_at[current, pair[1]] = pair[2]
	}
	last_version[current] = pair[1] + 0
	if (with_numbers)
		define("CURRENT_VERSION", pair[1])
	define("CURRENT_LENGTH", pair[2])
}

# A field at an offset that has one already takes its place.
function add_field(offset, name, type, count, initial,    i) {
	for (i = 1; i <= fields[current] && field_offset[current, i] != offset; i++)
		;
	if (i > fields[current])
		fields[current] = i
	field_offset[current, i] = offset
	field_name[current, i] = name
	field_type[current, i] = type
	field_count[current, i] = count
	field_default[current, i] = initial
}

function inherit(other,    i) {
	if (!(other in size))
		fail(other " is not defined above")
	for (i = 1; i <= fields[other] && field_offset[other, i] < size[current]; i++)
		add_field(field_offset[other, i], field_name[other, i], field_type[other, i],
			field_count[other, i], field_default[other, i])
}

function read_structure_line(    i, part) {
	if ($1 == "copybook") {
		copybook[current] = $2
		cobol_name[current] = NF > 2 ? $3 : current
	} else if ($1 == "id") {
		define("STRUC_ID", after(1))
	} else if ($1 == "versions" || $1 == "lengths") {
		define_versions($1 == "versions")
	} else if ($1 == "like") {
		inherit($2)
	} else if ($1 == "variant") {
		variant[current] = $2
		for (i = 3; i <= NF; i++) {
			split($i, part, "=")
			variant_default[current, part[1]] = part[2]
		}
	} else if ($1 ~ /^[0-9]+$/ && NF >= 3) {
		split($3, part, "[")
		add_field($1 + 0, $2, part[1], part[2] + 0, after(3))
	} else {
		fail("expected an offset, a name and a type")
	}
}

function add_parameters(text,    i, count, list, word) {
	count = split(text, list, ",")
	for (i = 1; i <= count; i++) {
		if (split(list[i], word, " ") != 2)
			fail("expected a type and a name, not " list[i])
		parameter_type[current, ++parameters[current]] = word[1]
		parameter_name[current, parameters[current]] = word[2]
	}
}

# The types of parameter that COBOL's entry points must know more of than C does.
BEGIN {
	c_type["selectors"] = c_type["integers"] = "PMQLONG"
	c_type["property"] = "PMQVOID"
}

{ sub(/[ \t\r]+$/, "") }
/^[ \t]*(#|$)/ { next }

/^header / { header = $2; next }
/^set / { block = $1; start_set($2, after(2)); set_of[$2] = sets; next }

/^structure / {
	block = $1
	current = structure[++structures] = $2
	size[current] = $3 + 0
	title[current] = after(3)
	header_of[current] = header
	start_set(current, "What identifies " current)
	next
}

/^verb / {
	block = $1
	current = verb[++verbs] = $2
	title[current] = after(2)
	next
}

/^\t/ && block == "set" { define($1, after(1)); next }
/^\t/ && block == "structure" { read_structure_line(); next }
/^\t/ && block == "verb" { add_parameters($0); next }

{ fail("expected header, set, structure or verb, or a line that starts with a tab") }

END {
	if (failed)
		exit 1
	for (n = 1; n <= verbs; n++) {
		current = verb[n]
		add_parameters("PMQLONG CompCode, PMQLONG Reason")
	}
}
