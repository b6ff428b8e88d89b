/* property.c - MQSETMP, MQINQMP and MQDLTMP; and MQBUFMH and MQMHBUF, by way of an MQRFH2. */
#include "mqi/message.h"

#include "base/ascii.h"
#include "format/descriptor.h"
#include "format/escape.h"
#include "format/mq_header.h"

#include <ctype.h>

#define WILDCARD '%'
#define AT_CURSOR                                                                                  \
	(MQSMPO_SET_PROP_UNDER_CURSOR | MQSMPO_SET_PROP_AFTER_CURSOR |                             \
	 MQSMPO_SET_PROP_BEFORE_CURSOR)
#define PLACES (AT_CURSOR | MQSMPO_APPEND_PROPERTY)
#define STEPS (MQIMPO_INQ_NEXT | MQIMPO_INQ_PROP_UNDER_CURSOR)
#define INQUIRE_OPTIONS (STEPS | MQIMPO_CONVERT_TYPE | MQIMPO_CONVERT_VALUE | MQIMPO_QUERY_LENGTH)
#define COPY_OPTIONS (MQCOPY_ALL | MQCOPY_FORWARD | MQCOPY_PUBLISH | MQCOPY_REPLY | MQCOPY_REPORT)

/* One call. */
struct request {
	struct mqi_call call;
	struct qd_error *error;
	struct mqi_message *message;
	const char *name; /* or a pattern */
	struct qd_buffer given_name;
	struct qd_buffer scratch;
	struct qd_buffer out;
};

static int enter(struct request *request, MQHCONN connection, MQHMSG handle, PMQLONG comp_code,
                 PMQLONG reason)
{
	int rc = mqi_enter_for_message(&request->call, connection, comp_code, reason);

	request->error = request->call.error;
	return rc != 0 ? rc : mqi_message_find(&request->call, handle, &request->message);
}

static void leave(struct request *request, int rc)
{
	qd_buffer_free(&request->given_name);
	qd_buffer_free(&request->scratch);
	qd_buffer_free(&request->out);
	mqi_leave(&request->call, rc);
}

/* ---- Names ---- */

static int read_name(struct request *request, MQCHARV *given)
{
	const struct mqi_string string = { given, given, MQRC_PROPERTY_NAME_ERROR };
	int rc;

	if (!given)
		return qd_fail(request->error, MQRC_PROPERTY_NAME_ERROR, "Name is a null pointer");
	if (given->VSLength == 0 || given->VSLength < MQVS_NULL_TERMINATED ||
	    given->VSLength > QD_PROPERTY_NAME_MAX)
		return qd_fail(request->error, MQRC_PROPERTY_NAME_LENGTH_ERR,
		               "a property's name has from 1 to %d bytes", QD_PROPERTY_NAME_MAX);
	rc = mqi_string_read(string, QD_PROPERTY_NAME_MAX, &request->given_name, request->error);
	request->name = qd_buffer_text(&request->given_name);
	return rc;
}

/* As Java's identifiers, with dots between. */
static bool is_well_formed(const char *name)
{
	bool starts_part = true;

	for (const unsigned char *at = (const unsigned char *)name; *at != '\0'; at++) {
		bool is_letter = isalpha(*at) || *at == '_' || *at == '$' || !isascii(*at);

		if (!is_letter && (starts_part || !(isdigit(*at) || *at == '.')))
			return false;
		starts_part = *at == '.';
	}
	return !starts_part;
}

static int check_name(const struct request *request)
{
	const char *name = request->name;

	if (qd_starts_with(name, "Root."))
		return qd_fail(request->error, MQRC_PROPERTY_NAME_ERROR,
		               "a message handle does not hold the descriptor; use an MQMD");
	if (name[0] == '\0' || strchr(name, WILDCARD) || !qd_utf8_is_valid(qd_bytes_of(name)) ||
	    (request->message->checks_names && !is_well_formed(name)))
		return qd_fail(request->error, MQRC_PROPERTY_NAME_ERROR,
		               "a property's name is letters, digits, _ and $, with dots between");
	return 0;
}

static bool name_matches(const char *given, const char *name)
{
	const char *pattern = mqi_plain_name(given);
	size_t stem = strlen(pattern);

	if (stem == 0 || pattern[stem - 1] != WILDCARD)
		return strcmp(pattern, name) == 0;
	/* What usr.% leaves out has a folder of its own. */
	if (pattern != given &&
	    (qd_property_is_of_jms(name) || strcmp(name, MQI_TOPIC_PROPERTY) == 0 ||
	     strcmp(name, QD_RETAINED_PROPERTY) == 0))
		return false;
	return strncmp(pattern, name, stem - 1) == 0;
}

/* The first that matches from *index on. */
static int find(const struct request *request, size_t *index)
{
	size_t count;
	const struct mqi_property *properties = mqi_properties(request->message, &count);

	for (; *index < count; ++*index)
		if (name_matches(request->name, properties[*index].value.name))
			return 0;
	return qd_fail(request->error, MQRC_PROPERTY_NOT_AVAILABLE,
	               "there is no such property, or no more of them");
}

static int find_under_cursor(const struct request *request, size_t *index)
{
	*index = request->message->cursor - 1;
	if (request->message->is_under_cursor)
		return 0;
	return qd_fail(request->error, MQRC_PROPERTY_NOT_AVAILABLE,
	               "there is no property under the cursor");
}

/* ---- MQSETMP ---- */

static int replace(struct request *request, size_t index, const struct qd_property *property,
                   const MQPD *descriptor)
{
	struct mqi_message *message = request->message;
	size_t cursor = message->cursor;
	bool is_under_cursor = message->is_under_cursor;
	int rc = mqi_message_insert(message, index, property, descriptor, request->error);

	if (rc == 0)
		mqi_message_remove(message, index + 1);
	message->cursor = cursor;
	message->is_under_cursor = is_under_cursor;
	return rc;
}

static int place(struct request *request, MQLONG options, const struct qd_property *property,
                 const MQPD *descriptor)
{
	size_t index = 0;

	if (options & AT_CURSOR) {
		if (find_under_cursor(request, &index) != 0)
			return MQRC_PROPERTY_NOT_AVAILABLE;
		if (options & MQSMPO_SET_PROP_UNDER_CURSOR)
			return replace(request, index, property, descriptor);
		index += (options & MQSMPO_SET_PROP_AFTER_CURSOR) != 0;
	} else if (options & MQSMPO_APPEND_PROPERTY) {
		(void)mqi_properties(request->message, &index);
	} else if (find(request, &index) == 0) {
		return replace(request, index, property, descriptor);
	}
	return mqi_message_insert(request->message, index, property, descriptor, request->error);
}

static int read_descriptor(const void *given, MQPD *descriptor, struct qd_error *error)
{
	int rc = mqi_read(MQI_PD, given, descriptor, error);

	if (rc == 0 &&
	    (descriptor->Options != MQPD_NONE || (descriptor->CopyOptions & ~COPY_OPTIONS) ||
	     descriptor->Context != MQPD_NO_CONTEXT))
		return qd_fail(error, MQRC_PD_ERROR,
		               "the Options, CopyOptions or Context of the MQPD are not supported");
	return rc;
}

void MQSETMP(MQHCONN Hconn, MQHMSG Hmsg, PMQVOID SetPropOpts, PMQVOID Name, PMQVOID PropDesc,
             MQLONG Type, MQLONG ValueLength, PMQVOID Value, PMQLONG CompCode, PMQLONG Reason)
{
	static const MQLONG choices[] = { PLACES, 0 };
	struct qd_property property = { 0 };
	struct request request = { 0 };
	MQSMPO options = { MQSMPO_DEFAULT };
	MQPD descriptor = { MQPD_DEFAULT };
	int rc = enter(&request, Hconn, Hmsg, CompCode, Reason);

	if (rc == 0)
		rc = mqi_read(MQI_SMPO, SetPropOpts, &options, request.error);
	if (rc == 0)
		rc = mqi_check_options(options.Options, PLACES, choices, request.error);
	if (rc == 0)
		rc = read_descriptor(PropDesc, &descriptor, request.error);
	if (rc == 0)
		rc = read_name(&request, Name);
	if (rc == 0)
		rc = check_name(&request);
	if (rc == 0)
		rc = mqi_value_read(
			(struct mqi_value){ Type, options.ValueEncoding, options.ValueCCSID },
			ValueLength, Value, &request.scratch, &property, request.error);
	if (rc == 0) {
		property.name = mqi_plain_name(request.name);
		rc = place(&request, options.Options, &property, &descriptor);
	}
	leave(&request, rc);
}

/* ---- MQINQMP ---- */

/* The arguments that it writes. */
struct inquiry {
	void *given_options;
	MQIMPO options;
	void *descriptor;
	PMQLONG type;
	size_t room;
	void *value;
	PMQLONG length;
};

static int read_inquiry(struct inquiry *inquiry, MQLONG room, struct qd_error *error)
{
	static const MQLONG choices[] = { STEPS, 0 };
	MQPD descriptor;
	int rc = mqi_read(MQI_IMPO, inquiry->given_options, &inquiry->options, error);

	if (rc == 0)
		rc = mqi_check_options(inquiry->options.Options, INQUIRE_OPTIONS, choices, error);
	if (rc == 0)
		rc = mqi_read(MQI_PD, inquiry->descriptor, &descriptor, error);
	if (rc == 0 && !(inquiry->options.Options & MQIMPO_QUERY_LENGTH))
		rc = mqi_check_buffer(room, inquiry->value, error);
	if (rc == 0 && !inquiry->type)
		rc = qd_fail(error, MQRC_PROPERTY_TYPE_ERROR, "Type is a null pointer");
	if (rc == 0 && !inquiry->length)
		rc = qd_fail(error, MQRC_DATA_LENGTH_ERROR, "DataLength is a null pointer");
	inquiry->room = (size_t)room;
	return rc;
}

/* It moves even if the value does not fit, so that the program can ask again under it. */
static int move_cursor(struct request *request, MQLONG options, size_t *index)
{
	struct mqi_message *message = request->message;
	int rc;

	if (options & MQIMPO_INQ_PROP_UNDER_CURSOR)
		return find_under_cursor(request, index);
	*index = options & MQIMPO_INQ_NEXT ? message->cursor : 0;
	rc = find(request, index);
	message->is_under_cursor = rc == 0;
	if (rc == 0)
		message->cursor = *index + 1;
	return rc;
}

/* Leaves the value in the request's out. */
static int render(struct request *request, struct inquiry *inquiry, struct qd_property property)
{
	MQIMPO *options = &inquiry->options;
	struct mqi_value form = { .encoding = MQENC_NATIVE, .ccsid = QD_CCSID_UTF8 };
	int rc = 0;

	if (options->Options & MQIMPO_CONVERT_TYPE)
		rc = mqi_value_retype(&property, *inquiry->type, &request->scratch, request->error);
	if (rc != 0)
		return rc;
	if (options->Options & MQIMPO_CONVERT_VALUE)
		form = (struct mqi_value){ 0, options->RequestedEncoding, options->RequestedCCSID };
	rc = mqi_value_write(&property, &form, &request->out, request->error);
	*inquiry->type = form.type;
	options->ReturnedEncoding = form.encoding;
	options->ReturnedCCSID = form.ccsid;
	if (rc != MQRC_PROP_VALUE_NOT_CONVERTED)
		return rc;
	request->call.warning = rc;
	return 0;
}

static int answer(struct request *request, struct inquiry *inquiry,
                  const struct mqi_property *property)
{
	const struct mqi_string name = { &inquiry->options.ReturnedName, inquiry->given_options,
		                         0 };
	const struct qd_buffer *value = &request->out;
	bool name_fits;
	int rc = render(request, inquiry, property->value);

	if (rc != 0)
		return rc;
	name_fits = mqi_string_write(name, property->value.name);
	mqi_write(MQI_IMPO, &inquiry->options, inquiry->given_options);
	mqi_write(MQI_PD, &property->descriptor, inquiry->descriptor);
	*inquiry->length = (MQLONG)value->length;
	if (inquiry->options.Options & MQIMPO_QUERY_LENGTH)
		return 0;
	if (value->length > 0 && inquiry->room > 0)
		memcpy(inquiry->value, value->data, QD_MIN(value->length, inquiry->room));
	if (!name_fits)
		return qd_fail(request->error, MQRC_PROPERTY_NAME_TOO_BIG, "the name has %zu bytes",
		               strlen(property->value.name));
	if (value->length > inquiry->room)
		return qd_fail(request->error, MQRC_PROPERTY_VALUE_TOO_BIG,
		               "the value has %zu bytes", value->length);
	return 0;
}

void MQINQMP(MQHCONN Hconn, MQHMSG Hmsg, PMQVOID InqPropOpts, PMQVOID Name, PMQVOID PropDesc,
             PMQLONG Type, MQLONG ValueLength, PMQVOID Value, PMQLONG DataLength, PMQLONG CompCode,
             PMQLONG Reason)
{
	struct inquiry inquiry = { .given_options = InqPropOpts,
		                   .descriptor = PropDesc,
		                   .value = Value };
	struct request request = { 0 };
	size_t index = 0;
	size_t count;
	int rc = enter(&request, Hconn, Hmsg, CompCode, Reason);

	inquiry.type = Type;
	inquiry.length = DataLength;
	if (rc == 0)
		rc = read_inquiry(&inquiry, ValueLength, request.error);
	if (rc == 0)
		rc = read_name(&request, Name);
	if (rc == 0)
		rc = move_cursor(&request, inquiry.options.Options, &index);
	if (rc == 0)
		rc = answer(&request, &inquiry, &mqi_properties(request.message, &count)[index]);
	leave(&request, rc);
}

/* ---- MQDLTMP ---- */

static int delete_property(struct request *request, MQLONG options)
{
	size_t index = 0;

	if (strchr(request->name, WILDCARD) && !(options & MQDMPO_DEL_PROP_UNDER_CURSOR))
		return qd_fail(request->error, MQRC_PROPERTY_NAME_ERROR,
		               "a property is deleted by its whole name");
	if ((options & MQDMPO_DEL_PROP_UNDER_CURSOR ? find_under_cursor : find)(request, &index) ==
	    0)
		mqi_message_remove(request->message, index);
	else
		request->call.warning = MQRC_PROPERTY_NOT_AVAILABLE;
	return 0;
}

void MQDLTMP(MQHCONN Hconn, MQHMSG Hmsg, PMQVOID DltPropOpts, PMQVOID Name, PMQLONG CompCode,
             PMQLONG Reason)
{
	struct request request = { 0 };
	MQLONG options = 0;
	int rc = enter(&request, Hconn, Hmsg, CompCode, Reason);

	if (rc == 0)
		rc = mqi_read_options(MQI_DMPO, DltPropOpts, MQDMPO_DEL_PROP_UNDER_CURSOR, &options,
		                      request.error);
	if (rc == 0)
		rc = read_name(&request, Name);
	leave(&request, rc != 0 ? rc : delete_property(&request, options));
}

/* ---- MQBUFMH and MQMHBUF ---- */

/* A program's message, of which these two verbs know only the data and what describes it. */
struct data {
	void *given_md;
	MQMD md;
	struct qd_descriptor descriptor;
	void *buffer;
	size_t length;
	PMQLONG data_length;
};

static int read_data(struct data *data, MQLONG length, PMQLONG data_length, struct qd_error *error)
{
	int rc = mqi_read(MQI_MD, data->given_md, &data->md, error);

	if (rc == 0)
		rc = mqi_check_buffer(length, data->buffer, error);
	if (rc == 0 && !data_length)
		rc = qd_fail(error, MQRC_DATA_LENGTH_ERROR, "DataLength is a null pointer");
	data->length = (size_t)length;
	data->data_length = data_length;
	data->descriptor.encoding = data->md.Encoding;
	data->descriptor.ccsid = data->md.CodedCharSetId;
	MQI_UNPAD(data->descriptor.format, data->md.Format);
	return rc;
}

static void write_data(struct data *data, const struct qd_descriptor *descriptor,
                       struct qd_bytes bytes)
{
	if (bytes.length > 0)
		memmove(data->buffer, bytes.data, bytes.length);
	*data->data_length = (MQLONG)bytes.length;
	data->md.Encoding = descriptor->encoding;
	data->md.CodedCharSetId = descriptor->ccsid;
	MQI_PAD(data->md.Format, descriptor->format);
	mqi_write(MQI_MD, &data->md, data->given_md);
}

static int take_from_buffer(struct request *request, struct data *data, MQLONG options)
{
	struct qd_message message = { .body = { data->buffer, data->length } };
	struct qd_rfh2_reader folders = { 0 };
	int rc;

	*data->data_length = (MQLONG)data->length;
	if (memcmp(data->md.Format, MQFMT_RF_HEADER_2, sizeof(data->md.Format)) != 0)
		return 0;
	rc = qd_mq_headers_take(&message, &data->descriptor, 0, &folders, request->error);
	if (rc == 0 && message.body.length == data->length)
		rc = qd_fail(request->error, MQRC_RFH_ERROR,
		             "the MQRFH2 is malformed, or holds more than properties");
	if (rc == 0)
		rc = mqi_message_add_all(request->message, &data->descriptor, request->error);
	if (rc == 0 && (options & MQBMHO_DELETE_PROPERTIES))
		write_data(data, &data->descriptor, message.body);
	qd_rfh2_reader_free(&folders);
	return rc;
}

void MQBUFMH(MQHCONN Hconn, MQHMSG Hmsg, PMQVOID BufMsgHOpts, PMQVOID MsgDesc, MQLONG BufferLength,
             PMQVOID Buffer, PMQLONG DataLength, PMQLONG CompCode, PMQLONG Reason)
{
	struct data data = { .given_md = MsgDesc, .buffer = Buffer };
	struct request request = { 0 };
	MQLONG options = 0;
	int rc = enter(&request, Hconn, Hmsg, CompCode, Reason);

	if (rc == 0)
		rc = mqi_read_options(MQI_BMHO, BufMsgHOpts, MQBMHO_DELETE_PROPERTIES, &options,
		                      request.error);
	if (rc == 0)
		rc = read_data(&data, BufferLength, DataLength, request.error);
	leave(&request, rc != 0 ? rc : take_from_buffer(&request, &data, options));
}

static int give_to_buffer(struct request *request, struct data *data, MQLONG options)
{
	const struct qd_message message = { .descriptor = &data->descriptor };
	size_t count;
	const struct mqi_property *properties = mqi_properties(request->message, &count);
	struct qd_descriptor outer;
	size_t index = 0;
	int rc = find(request, &index);

	for (; rc == 0 && find(request, &index) == 0; index++)
		mqi_descriptor_add(&data->descriptor, &request->scratch, &properties[index].value);
	if (rc == 0)
		rc = request->scratch.failed ? qd_fail_memory(request->error)
		                             : qd_mq_headers_add(&message, 0, &outer, &request->out,
		                                                 request->error);
	if (rc != 0)
		return rc == QD_RC_BAD_DATA ? MQRC_RFH_FORMAT_ERROR : rc;
	*data->data_length = (MQLONG)request->out.length;
	if (request->out.length > data->length)
		return qd_fail(request->error, MQRC_PROPERTY_VALUE_TOO_BIG,
		               "the MQRFH2 has %zu bytes", request->out.length);
	write_data(data, &outer, qd_buffer_bytes(&request->out));
	for (index = 0; (options & MQMHBO_DELETE_PROPERTIES) && find(request, &index) == 0;)
		mqi_message_remove(request->message, index);
	return 0;
}

void MQMHBUF(MQHCONN Hconn, MQHMSG Hmsg, PMQVOID MsgHBufOpts, PMQVOID Name, PMQVOID MsgDesc,
             MQLONG BufferLength, PMQVOID Buffer, PMQLONG DataLength, PMQLONG CompCode,
             PMQLONG Reason)
{
	struct data data = { .given_md = MsgDesc, .buffer = Buffer };
	struct request request = { 0 };
	MQLONG options = 0;
	int rc = enter(&request, Hconn, Hmsg, CompCode, Reason);

	if (rc == 0)
		rc = mqi_read_options(MQI_MHBO, MsgHBufOpts,
		                      MQMHBO_PROPERTIES_IN_MQRFH2 | MQMHBO_DELETE_PROPERTIES,
		                      &options, request.error);
	if (rc == 0)
		rc = read_name(&request, Name);
	if (rc == 0)
		rc = read_data(&data, BufferLength, DataLength, request.error);
	leave(&request, rc != 0 ? rc : give_to_buffer(&request, &data, options));
}
