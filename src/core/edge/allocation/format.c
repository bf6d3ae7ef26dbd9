/* The stored form of a model. The limits on reading keep every score finite. */
#include "core/edge/allocation/model.h"
#include "core/bytes.h"

#define FORMAT_VERSION 1
#define SUBJECT "allocation model"

/* Far above what training gives, and far below overflow. */
#define MAX_MAGNITUDE 1e12

/* 64-bit FNV-1a. */
uint64_t
model_checksum(const uint8_t *bytes, size_t length)
{
	uint64_t hash = UINT64_C(0xCBF29CE484222325);

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ bytes[i]) * UINT64_C(0x100000001B3);
	return hash;
}

static uint8_t *
put_features(uint8_t *out, const Features *features)
{
	for (int f = 0; f < FEATURE_COUNT; f++)
		out = put_double(out, features->of[f]);
	return out;
}

static uint8_t *
put_classifier(uint8_t *out, const Classifier *classifier)
{
	out = put_varint(out, classifier->kernel);
	out = put_features(out, &classifier->means);
	out = put_features(out, &classifier->scales);
	out = put_double(out, classifier->bias);
	out = put_double(out, classifier->decision_scale);
	if (classifier->kernel == KERNEL_LINEAR)
		return put_features(out, &classifier->weights);

	out = put_double(out, classifier->gamma);
	out = put_varint(out, classifier->vector_count);
	for (int i = 0; i < classifier->vector_count; i++)
	{
		out = put_double(out, classifier->vectors[i].coefficient);
		out = put_features(out, &classifier->vectors[i].point);
	}
	return out;
}

static uint8_t *
put_variable(uint8_t *out, const FuzzyVariable *variable)
{
	out = put_varint(out, variable->count);
	for (int i = 0; i < variable->count; i++)
	{
		out = put_double(out, variable->sets[i].centre);
		out = put_double(out, variable->sets[i].lower_width);
		out = put_double(out, variable->sets[i].upper_width);
	}
	return out;
}

uint8_t *
model_encode(const AllocationModel *model, size_t *length)
{
	/* No field grows when stored, and the sorted centroids leave room for the checksum. */
	uint8_t *bytes =
		host_alloc(sizeof(*model) + sizeof(SupportVector) * model->classifier.vector_count);
	uint8_t *out = bytes;
	uint64_t checksum;

	*out++ = FORMAT_VERSION;
	out = put_classifier(out, &model->classifier);
	out = put_varint(out, model->shape);
	for (int v = 0; v < VARIABLE_COUNT; v++)
		out = put_variable(out, &model->variables[v]);
	for (int i = 0; i < model->rule_count; i++)
	{
		out = put_varint(out, model->rules[i].votes);
		out = put_double(out, model->rules[i].efficiency);
		out = put_double(out, model->rules[i].spread);
	}
	checksum = little_endian(model_checksum(bytes, out - bytes));
	memcpy(out, &checksum, sizeof(checksum));
	*length = out + sizeof(checksum) - bytes;
	return bytes;
}

static double
in_range(const char *field, double value, double least, double most)
{
	if (!(value >= least && value <= most))
		host_fail(FAIL_CORRUPT, "invalid " SUBJECT ": %s must be between %g and %g, not %g", field,
				  least, most, value);
	return value;
}

static double
take_number(ByteReader *reader, const char *field, double least, double most)
{
	return in_range(field, take_double(reader), least, most);
}

static int
take_integer(ByteReader *reader, const char *field, int least, int most)
{
	return (int) in_range(field, (double) take_varint(reader), least, most);
}

static Features
take_features(ByteReader *reader, const char *field, double least)
{
	Features features;

	for (int f = 0; f < FEATURE_COUNT; f++)
		features.of[f] = take_number(reader, field, least, MAX_MAGNITUDE);
	return features;
}

static Classifier
take_classifier(ByteReader *reader)
{
	Classifier classifier = {0};

	classifier.kernel = take_integer(reader, "the kernel", KERNEL_LINEAR, KERNEL_GAUSSIAN);
	classifier.means = take_features(reader, "a feature's mean", -MAX_MAGNITUDE);
	classifier.scales = take_features(reader, "a feature's scale", CLASSIFIER_MIN_SCALE);
	classifier.bias = take_number(reader, "the bias", -MAX_MAGNITUDE, MAX_MAGNITUDE);
	classifier.decision_scale =
		take_number(reader, "the decision scale", CLASSIFIER_MIN_SCALE, MAX_MAGNITUDE);
	if (classifier.kernel == KERNEL_LINEAR)
	{
		classifier.weights = take_features(reader, "a weight", -MAX_MAGNITUDE);
		return classifier;
	}

	classifier.gamma = take_number(reader, "gamma", CLASSIFIER_MIN_GAMMA, CLASSIFIER_MAX_GAMMA);
	classifier.vector_count =
		take_integer(reader, "the number of support vectors", 0, CLASSIFIER_MAX_POINTS);
	classifier.vectors = HOST_ARRAY(SupportVector, classifier.vector_count);
	for (int i = 0; i < classifier.vector_count; i++)
	{
		classifier.vectors[i].coefficient =
			take_number(reader, "a coefficient", -MAX_MAGNITUDE, MAX_MAGNITUDE);
		classifier.vectors[i].point = take_features(reader, "a support vector", -MAX_MAGNITUDE);
	}
	return classifier;
}

static FuzzyVariable
take_variable(ByteReader *reader)
{
	FuzzyVariable variable = {0};

	variable.count = take_integer(reader, "the number of sets", 1, FUZZY_MAX_SETS);
	for (int i = 0; i < variable.count; i++)
	{
		FuzzySet *set = &variable.sets[i];

		set->centre = take_number(reader, "a centre", i > 0 ? set[-1].centre : 0, 1);
		set->lower_width = take_number(reader, "a lower width", FUZZY_MIN_WIDTH, 1);
		set->upper_width = take_number(reader, "an upper width", set->lower_width, 1);
	}
	return variable;
}

void
model_decode(const uint8_t *bytes, size_t length, AllocationModel *model)
{
	ByteReader reader = {bytes, bytes + length, SUBJECT};
	int		   version = take_byte(&reader);
	uint64_t   checksum;

	if (version != FORMAT_VERSION)
		host_fail(FAIL_CORRUPT, "invalid " SUBJECT ": the version must be %d, not %d",
				  FORMAT_VERSION, version);
	model->classifier = take_classifier(&reader);
	model->shape = take_integer(&reader, "the shape", FUZZY_GAUSSIAN, FUZZY_TRIANGULAR);
	for (int v = 0; v < VARIABLE_COUNT; v++)
		model->variables[v] = take_variable(&reader);
	model->rule_count = model_count_rules(model);
	for (int i = 0; i < model->rule_count; i++)
	{
		model->rules[i].votes = take_integer(&reader, "a rule's votes", 0, MODEL_MAX_ROWS);
		model->rules[i].efficiency = take_number(&reader, "a rule's efficiency", 0, 1);
		model->rules[i].spread = take_number(&reader, "a rule's spread", 0, 1);
	}

	checksum = little_endian(model_checksum(bytes, reader.next - bytes));
	if (memcmp(take_bytes(&reader, sizeof(checksum)), &checksum, sizeof(checksum)) != 0)
		host_fail(FAIL_CORRUPT, "invalid " SUBJECT ": the checksum does not match");
	if (bytes_left(&reader) > 0)
		host_fail(FAIL_CORRUPT, "invalid " SUBJECT ": there are bytes after its end");
	model_prepare(model);
}
