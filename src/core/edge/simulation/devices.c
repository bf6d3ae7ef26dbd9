/* Generated readings. Only basic arithmetic is used, so every machine gets the same ones. */
#include "core/random.h"
#include "core/edge/simulation/devices.h"
#include "core/edge/simulation/prefetch.h"

#define CROWDING_SHARE 0.4	 /* of devices that stay near a hot spot */
#define HOT_SPOT_RADIUS 0.12 /* as a share of the extent */
#define HOT_SPOT_SPEED 3.0	 /* metres a second */
#define DEVICE_SPEED 20.0
#define TIDE_SECONDS 120.0

/* A device at the start of a window, with its usual value, and how those change by the end. */
typedef struct Track
{
	Report start;
	Report change;
} Track;

typedef struct Devices
{
	ReportSource   source;
	DeviceSettings settings;
	Track		  *tracks; /* of the devices that report in the open window, in turn */
	int			   track_count;
	uint64_t	   noise_seed;
} Devices;

/* The city at one instant. Positions are shares of the extent. */
typedef struct Scene
{
	double seconds;
	double hot_x[MAX_HOT_SPOTS];
	double hot_y[MAX_HOT_SPOTS];
} Scene;

/* Independent draws for each thing of each kind. */
static Random
random_for(const DeviceSettings *settings, uint64_t kind, uint64_t number)
{
	return random_from_seed(random_mix(random_mix(settings->seed) + kind) + number);
}

/* Where something is, in [0, 1], after going this far to and fro. */
static double
bounce(double travelled)
{
	return fabs(travelled - 2 * floor(travelled / 2) - 1);
}

static double
wander(Random *random, double greatest_travel)
{
	double start = random_between(random, 0, 2);

	return bounce(start + random_between(random, -1, 1) * greatest_travel);
}

static Scene
scene_at(const DeviceSettings *settings, int64_t window)
{
	Scene  scene = {.seconds = (double) window * settings->window_seconds};
	double travel = HOT_SPOT_SPEED * scene.seconds / settings->extent;

	for (int i = 0; i < settings->hot_spot_count; i++)
	{
		Random random = random_for(settings, 'h', (uint64_t) i);

		scene.hot_x[i] = 0.2 + 0.6 * wander(&random, travel);
		scene.hot_y[i] = 0.2 + 0.6 * wander(&random, travel);
	}
	return scene;
}

static double
usual_value(const DeviceSettings *settings, const Scene *scene, double x, double y)
{
	double flow = 1;

	for (int i = 0; i < settings->hot_spot_count; i++)
	{
		double east = (x - scene->hot_x[i]) / HOT_SPOT_RADIUS;
		double north = (y - scene->hot_y[i]) / HOT_SPOT_RADIUS;
		double remoteness = 1 + east * east + north * north;

		flow *= 1 - 0.6 / (remoteness * remoteness);
	}
	return (30 + 40 * x + 10 * y) * flow * (0.85 + 0.3 * bounce(2 * scene->seconds / TIDE_SECONDS));
}

static Report
device_in_scene(const DeviceSettings *settings, const Scene *scene, int device)
{
	Random random = random_for(settings, 'd', (uint64_t) device);
	double travel = DEVICE_SPEED * scene->seconds / settings->extent;
	double x;
	double y;

	if (settings->hot_spot_count > 0 && random_uniform(&random) < CROWDING_SHARE)
	{
		/* It keeps to a square of its own size and tilt, so that the crowd is round. */
		int	   spot = device % settings->hot_spot_count;
		double across = random_between(&random, -1, 1) * HOT_SPOT_RADIUS * 1.6;
		double up = random_between(&random, -1, 1) * HOT_SPOT_RADIUS * 1.6;
		double along = wander(&random, travel / HOT_SPOT_RADIUS) - 0.5;
		double aside = wander(&random, travel / HOT_SPOT_RADIUS) - 0.5;

		x = scene->hot_x[spot] + along * across - aside * up;
		y = scene->hot_y[spot] + along * up + aside * across;
	}
	else
	{
		x = wander(&random, travel);
		y = wander(&random, travel);
	}
	return (Report){x * FARTHEST_SHARE * settings->extent, y * FARTHEST_SHARE * settings->extent,
					usual_value(settings, scene, x, y)};
}

static int64_t
open_window(ReportSource *source, int64_t window)
{
	Devices				 *devices = (Devices *) source;
	const DeviceSettings *settings = &devices->settings;
	Scene				  before = scene_at(settings, window);
	Scene				  after = scene_at(settings, window + 1);
	int64_t				  first = window % settings->device_count * devices->track_count;

	for (int i = 0; i < devices->track_count; i++)
	{
		int	   device = (int) ((first + i) % settings->device_count);
		Report start = device_in_scene(settings, &before, device);
		Report end = device_in_scene(settings, &after, device);

		host_check_cancel();
		devices->tracks[i] =
			(Track){start, {end.x - start.x, end.y - start.y, end.value - start.value}};
	}
	devices->noise_seed = random_for(settings, 'n', (uint64_t) window).state;
	return settings->readings_per_window;
}

/* A factor near 1, leaning to the right: the square of a sum of three uniform draws. */
static inline double
noise(uint64_t bits)
{
	int64_t sum = (int64_t) ((bits & 0x1FFFFF) + ((bits >> 21) & 0x1FFFFF) + (bits >> 43));
	double	root = 0.625 + (double) sum * 0x1p-23;

	return root * root;
}

static void
read_reports(ReportSource *source, int64_t first, int count, Report *reports)
{
	const Devices *devices = (const Devices *) source;
	const Track	  *end = devices->tracks + devices->track_count;
	const Track	  *track = devices->tracks + first % devices->track_count;
	double		   step = 1 / (double) devices->settings.readings_per_window;
	uint64_t	   noise_seed = devices->noise_seed;

	for (int i = 0; i < count; i++)
	{
		int64_t number = first + i;
		double	elapsed = (double) number * step;
		double	usual = track->start.value + track->change.value * elapsed;

		reports[i] = (Report){track->start.x + track->change.x * elapsed,
							  track->start.y + track->change.y * elapsed,
							  usual * noise(random_mix(noise_seed + (uint64_t) number))};
		prefetch_for_reading(track);
		if (++track == end)
			track = devices->tracks;
	}
}

ReportSource *
devices_create(const DeviceSettings *settings)
{
	Devices *devices = HOST_ARRAY_ZERO(Devices, 1);

	devices->source = (ReportSource){open_window, read_reports};
	devices->settings = *settings;
	devices->track_count = settings->readings_per_window < settings->device_count
							   ? (int) settings->readings_per_window
							   : settings->device_count;
	devices->tracks = HOST_ARRAY(Track, devices->track_count);
	return &devices->source;
}
