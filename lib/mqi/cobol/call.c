/* call.c - carry one CALL of a GnuCOBOL program to a C verb; call.h has the invariants. */
#include "mqi/cobol/call.h"

#ifdef QD_HAVE_LIBCOB

#include "mqi/get.h"

#include <byteswap.h>
#include <libcob.h>
#include <string.h>

#define ID_AND_VERSION_BYTES 8
#define SELECTORS_MAX 256 /* more are refused unread */

/* Places among the arguments. */
#define DESCRIPTOR_OF_GET 2
#define OPTIONS_OF_PROPERTY 2 /* an MQSMPO or an MQIMPO */

_Static_assert(offsetof(MQSMPO, ValueEncoding) == offsetof(MQIMPO, RequestedEncoding),
               "both kinds of options have a value's encoding in one place");

static void reverse(void *data, size_t length)
{
	unsigned char *bytes = data;

	for (size_t i = 0; i < length / 2; i++) {
		unsigned char first = bytes[i];

		bytes[i] = bytes[length - 1 - i];
		bytes[length - 1 - i] = first;
	}
}

static MQLONG long_at(const void *data, size_t offset)
{
	MQLONG value;

	memcpy(&value, (const char *)data + offset, sizeof(value));
	return value;
}

/* For a number that should be small and positive, and so is absurd in the wrong byte order. */
static bool looks_swapped(MQLONG value)
{
	return bswap_32((uint32_t)value) < (uint32_t)value;
}

/* ---- What libcob knows ---- */

/* NULL for an argument that was OMITTED. */
static const cob_field *item_at(int place)
{
	return cob_get_global_ptr()->cob_current_module->cob_procedure_params[place];
}

static bool is_binary(const cob_field *item)
{
	return item && COB_FIELD_TYPE(item) == COB_TYPE_NUMERIC_BINARY &&
	       !COB_FIELD_IS_POINTER(item);
}

/* Whether the argument is the program's own item, and not a copy of it or what it points to. */
static bool is_by_reference(const struct qd_cobol_call *call, int place)
{
	const cob_field *item = item_at(place);

	return item && item->data == call->parameters[place].address;
}

static bool is_number(int place)
{
	const cob_field *item = item_at(place);

	return item && (COB_FIELD_TYPE(item) & COB_TYPE_NUMERIC) && !COB_FIELD_IS_POINTER(item);
}

/* ---- Numbers ---- */

static size_t number_bytes(const struct qd_cobol_call *call, int place)
{
	const cob_field *item = item_at(place);

	return is_by_reference(call, place) && item->size == sizeof(MQINT64) ? sizeof(MQINT64)
	                                                                     : sizeof(MQLONG);
}

/* A group, or a field of PIC X, is taken to hold a number in GnuCOBOL's default order. */
static int64_t read_number(const struct qd_cobol_call *call, int place)
{
	const unsigned char *bytes = call->parameters[place].address;
	uint64_t value = 0;

	if (is_number(place))
		return cob_get_s64_param(place + 1);
	if (!bytes)
		return -1; /* no handle, option or length */
	for (size_t i = 0; i < number_bytes(call, place); i++)
		value = value << 8 | bytes[i];
	return number_bytes(call, place) == sizeof(MQLONG) ? (int32_t)value : (int64_t)value;
}

static void write_number(const struct qd_cobol_call *call, int place, int64_t number)
{
	unsigned char *bytes = call->parameters[place].address;
	uint64_t value = (uint64_t)number;

	if (is_number(place)) {
		if (is_by_reference(call, place))
			cob_put_s64_param(place + 1, number);
		return;
	}
	for (size_t i = number_bytes(call, place); bytes && i-- > 0; value >>= 8)
		bytes[i] = (unsigned char)value;
}

/* ---- Structures ---- */

static void swap_structure(const struct qd_cobol_shape *shape, union qd_cobol_storage *storage)
{
	for (size_t i = 0; shape->integers[i].bytes > 0; i++)
		reverse(storage->bytes + shape->integers[i].offset, shape->integers[i].bytes);
}

/* An offset counts from the program's structure, and so means nothing in a copy. */
static void point_at_strings(const struct qd_cobol_parameter *parameter,
                             union qd_cobol_storage *copy)
{
	for (size_t i = 0; i < parameter->shape->string_count; i++) {
		MQCHARV string;

		memcpy(&string, copy->bytes + parameter->shape->strings[i], sizeof(string));
		if (string.VSPtr || string.VSOffset == 0)
			continue;
		string.VSPtr = (char *)parameter->address + string.VSOffset;
		string.VSOffset = 0;
		memcpy(copy->bytes + parameter->shape->strings[i], &string, sizeof(string));
	}
}

/* Finds the byte order, and returns the length; 0 if the structure has no such version. */
static size_t measure_structure(struct qd_cobol_call *call, int place, size_t room)
{
	const struct qd_cobol_parameter *parameter = &call->parameters[place];
	struct qd_cobol_argument *argument = &call->arguments[place];
	const struct qd_cobol_shape *shape = parameter->shape;
	uint32_t version;

	/* An MQCHARV has no version, and follows options that have one. */
	if (shape->version_bytes[0] == 0) {
		argument->is_swapped = call->arguments[OPTIONS_OF_PROPERTY].is_swapped;
		return shape->bytes;
	}
	if (room < ID_AND_VERSION_BYTES)
		return 0;
	version = (uint32_t)long_at(parameter->address, sizeof(MQCHAR4));
	argument->is_swapped = looks_swapped((MQLONG)version);
	if (argument->is_swapped)
		version = bswap_32(version);
	return version - 1 < QD_COUNT_OF(shape->version_bytes) ? shape->version_bytes[version - 1]
	                                                       : 0;
}

/* One that is too short for its version reaches the verb as zeros, and gets its own reason. */
static void enter_structure(struct qd_cobol_call *call, int place)
{
	const struct qd_cobol_parameter *parameter = &call->parameters[place];
	struct qd_cobol_argument *argument = &call->arguments[place];
	size_t room = is_by_reference(call, place) ? item_at(place)->size : SIZE_MAX;
	size_t bytes = measure_structure(call, place, room);

	argument->bytes = bytes <= room ? bytes : 0;
	argument->pointer = &argument->copy;
	memset(&argument->copy, 0, parameter->shape->bytes);
	memcpy(&argument->copy, parameter->address, argument->bytes);
	if (argument->is_swapped)
		swap_structure(parameter->shape, &argument->copy);
	point_at_strings(parameter, &argument->copy);
}

static void leave_structure(struct qd_cobol_call *call, int place)
{
	const struct qd_cobol_parameter *parameter = &call->parameters[place];
	struct qd_cobol_argument *argument = &call->arguments[place];
	unsigned char *original = parameter->address;

	if (argument->is_swapped) {
		swap_structure(parameter->shape, &argument->copy);
		swap_structure(parameter->shape, &argument->before);
	}
	for (size_t i = 0; i < argument->bytes; i++)
		if (argument->copy.bytes[i] != argument->before.bytes[i])
			original[i] = argument->copy.bytes[i];
}

/* qdeck checks the id and the version of an MQCSP, and has no use for the rest. */
static void enter_credentials(struct qd_cobol_call *call, int place)
{
	MQCNO *options = call->arguments[place].pointer;
	const void *given = options->SecurityParmsPtr;

	if (!given && options->SecurityParmsOffset == 0)
		return;
	if (!given)
		given = (char *)call->parameters[place].address + options->SecurityParmsOffset;
	call->credentials = (MQCSP){ MQCSP_DEFAULT };
	memcpy(&call->credentials, given, ID_AND_VERSION_BYTES);
	if (looks_swapped(call->credentials.Version))
		reverse(&call->credentials.Version, sizeof(MQLONG));
	options->SecurityParmsPtr = &call->credentials;
	options->SecurityParmsOffset = 0;
}

/* ---- Tables ---- */

/* Tables have no fixed size, so they are swapped where they are, and swapped back afterwards. */
static void swap_table(const struct qd_cobol_call *call, int place)
{
	const struct qd_cobol_argument *argument = &call->arguments[place];

	for (size_t at = 0; argument->is_swapped && at < argument->bytes; at += sizeof(MQLONG))
		reverse((char *)argument->pointer + at, sizeof(MQLONG));
}

static void enter_table(struct qd_cobol_call *call, int place)
{
	struct qd_cobol_argument *argument = &call->arguments[place];
	const cob_field *item = item_at(place);
	int64_t *count = &call->arguments[place - 1].number;

	/* The verb refuses a negative count.  A table's first element says nothing of its end. */
	if (is_by_reference(call, place) && !is_binary(item) &&
	    *count > (int64_t)(item->size / sizeof(MQLONG)))
		*count = -1;
	if (*count <= 0)
		return;
	argument->bytes = (size_t)QD_MIN(*count, SELECTORS_MAX) * sizeof(MQLONG);
	if (is_binary(item))
		argument->is_swapped = COB_FIELD_BINARY_SWAP(item);
	else if (call->parameters[place].kind == QD_COBOL_SELECTORS)
		argument->is_swapped = looks_swapped(long_at(argument->pointer, 0));
	else
		argument->is_swapped = call->arguments[place - 2].is_swapped;
	swap_table(call, place);
}

/* ---- The values of properties ---- */

/* 0 for a type that is no integer.  COMP-1 and COMP-2 are always in the machine's own order. */
static size_t integer_bytes(int64_t type)
{
	switch (type) {
	case MQTYPE_INT16:
		return sizeof(MQINT16);
	case MQTYPE_BOOLEAN:
	case MQTYPE_INT32:
		return sizeof(MQINT32);
	case MQTYPE_INT64:
		return sizeof(MQINT64);
	default:
		return 0;
	}
}

static bool sets_property(const struct qd_cobol_call *call, int place)
{
	return call->parameters[place - 2].kind == QD_COBOL_NUMBER;
}

/* A binary item has its own byte order, and any other has the one that the options state. */
static void enter_property(struct qd_cobol_call *call, int place)
{
	struct qd_cobol_argument *argument = &call->arguments[place];
	MQSMPO *options = call->arguments[OPTIONS_OF_PROPERTY].pointer;
	const cob_field *item = item_at(place);
	size_t bytes = integer_bytes(call->arguments[place - 2].number);

	if (!options)
		return;
	if (is_binary(item))
		argument->is_swapped = COB_FIELD_BINARY_SWAP(item);
	else
		argument->is_swapped = (options->ValueEncoding & MQENC_INTEGER_MASK) !=
		                       (MQENC_NATIVE & MQENC_INTEGER_MASK);
	options->ValueEncoding = MQENC_NATIVE;
	if (sets_property(call, place) && argument->is_swapped && bytes > 0 &&
	    call->arguments[place - 1].number == (int64_t)bytes) {
		argument->pointer = memcpy(&argument->copy, argument->pointer, bytes);
		reverse(argument->pointer, bytes);
	}
}

static void leave_property(struct qd_cobol_call *call, int place)
{
	struct qd_cobol_argument *argument = &call->arguments[place];
	MQIMPO *options = call->arguments[OPTIONS_OF_PROPERTY].pointer;
	size_t bytes = integer_bytes(call->arguments[place - 2].copy.result);

	if (sets_property(call, place) || !argument->is_swapped ||
	    call->arguments[call->count - 2].copy.result == MQCC_FAILED ||
	    (options->Options & MQIMPO_QUERY_LENGTH))
		return;
	if (call->arguments[place - 1].number >= (int64_t)bytes)
		reverse(argument->pointer, bytes);
	options->ReturnedEncoding = MQENC_NORMAL;
}

/* ---- The call ---- */

static void enter_argument(struct qd_cobol_call *call, int place)
{
	struct qd_cobol_argument *argument = &call->arguments[place];
	enum qd_cobol_kind kind = call->parameters[place].kind;

	argument->pointer = call->parameters[place].address;
	argument->number = kind == QD_COBOL_NUMBER ? read_number(call, place) : 0;
	argument->bytes = 0;
	argument->is_swapped = false;
	argument->copy.long_result = 0;
	if (!argument->pointer)
		return;
	if (kind == QD_COBOL_RESULT || kind == QD_COBOL_LONG_RESULT) {
		argument->number = read_number(call, place);
		argument->pointer = &argument->copy;
	}
	if (kind == QD_COBOL_RESULT)
		argument->copy.result = (MQLONG)argument->number;
	else if (kind == QD_COBOL_LONG_RESULT)
		argument->copy.long_result = argument->number;
	else if (call->parameters[place].shape)
		enter_structure(call, place);
	else if (kind == QD_COBOL_SELECTORS || kind == QD_COBOL_INTEGERS)
		enter_table(call, place);
	else if (kind == QD_COBOL_PROPERTY)
		enter_property(call, place);
	if (kind == QD_COBOL_CONNECT_OPTIONS)
		enter_credentials(call, place);
}

/* The program has miscounted, but most likely its last two arguments are still these. */
static int refuse_count(int given)
{
	if (given >= 2 && is_binary(item_at(given - 2)) && is_binary(item_at(given - 1))) {
		cob_put_s64_param(given - 1, MQCC_FAILED);
		cob_put_s64_param(given, MQRC_PARAMETER_MISSING);
	}
	return MQRC_PARAMETER_MISSING;
}

int qd_cobol_enter(struct qd_cobol_call *call, const struct qd_cobol_parameter *parameters,
                   int count)
{
	if (!cob_is_initialized() || !cob_get_global_ptr()->cob_current_module)
		return MQRC_ENVIRONMENT_ERROR;
	if (cob_get_num_params() != count)
		return refuse_count(cob_get_num_params());
	call->parameters = parameters;
	call->count = count;
	for (int place = 0; place < count; place++)
		enter_argument(call, place);
	for (int place = 0; place < count; place++)
		if (parameters[place].shape)
			call->arguments[place].before = call->arguments[place].copy;
	mqi_caller_is_big_endian =
		count > DESCRIPTOR_OF_GET && call->arguments[DESCRIPTOR_OF_GET].is_swapped;
	return 0;
}

static void leave_argument(struct qd_cobol_call *call, int place)
{
	struct qd_cobol_argument *argument = &call->arguments[place];
	enum qd_cobol_kind kind = call->parameters[place].kind;

	if (!argument->pointer)
		return;
	if (kind == QD_COBOL_RESULT)
		write_number(call, place, argument->copy.result);
	else if (kind == QD_COBOL_LONG_RESULT)
		write_number(call, place, argument->copy.long_result);
	else if (call->parameters[place].shape)
		leave_structure(call, place);
	else if (kind == QD_COBOL_SELECTORS || kind == QD_COBOL_INTEGERS)
		swap_table(call, place);
	else if (kind == QD_COBOL_PROPERTY)
		leave_property(call, place);
}

/* Backwards, because the value of a property changes its options. */
void qd_cobol_leave(struct qd_cobol_call *call)
{
	for (int place = call->count; place-- > 0;)
		leave_argument(call, place);
}

#endif
