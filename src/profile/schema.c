#include "profile/database.h"

/* docs/profile-format.md describes each column. A change here needs a new PL_FORMAT_VERSION. */
/* clang-format off */
const char pl_profile_schema[] =
	"CREATE TABLE run (\n"
	"  command TEXT NOT NULL, host TEXT NOT NULL, kernel TEXT NOT NULL,\n"
	"  version TEXT NOT NULL, method TEXT NOT NULL, started_unix_ns INTEGER NOT NULL,\n"
	"  wall_ns INTEGER NOT NULL, exit_code INTEGER, signal INTEGER, rank INTEGER);\n"

	"CREATE TABLE event (\n"
	"  id INTEGER PRIMARY KEY, name TEXT NOT NULL, unit TEXT NOT NULL,\n"
	"  user_only INTEGER NOT NULL, total INTEGER, quality TEXT);\n"

	"CREATE TABLE process (\n"
	"  id INTEGER PRIMARY KEY, pid INTEGER NOT NULL, ppid INTEGER, command TEXT NOT NULL,\n"
	"  start_ns INTEGER, end_ns INTEGER, rank INTEGER, host TEXT);\n"

	"CREATE TABLE thread (\n"
	"  id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL REFERENCES process,\n"
	"  tid INTEGER NOT NULL, name TEXT NOT NULL, start_ns INTEGER, end_ns INTEGER);\n"

	"CREATE TABLE process_count (\n"
	"  process_id INTEGER NOT NULL REFERENCES process,\n"
	"  event_id INTEGER NOT NULL REFERENCES event,\n"
	"  value INTEGER NOT NULL, quality TEXT NOT NULL,\n"
	"  PRIMARY KEY (process_id, event_id)) WITHOUT ROWID;\n"

	"CREATE TABLE thread_count (\n"
	"  thread_id INTEGER NOT NULL REFERENCES thread,\n"
	"  event_id INTEGER NOT NULL REFERENCES event,\n"
	"  value INTEGER NOT NULL, quality TEXT NOT NULL,\n"
	"  PRIMARY KEY (thread_id, event_id)) WITHOUT ROWID;\n"

	"CREATE TABLE region (\n"
	"  id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES region, name TEXT NOT NULL);\n"

	"CREATE TABLE region_event (\n"
	"  id INTEGER PRIMARY KEY, name TEXT NOT NULL, unit TEXT NOT NULL,\n"
	"  user_only INTEGER NOT NULL);\n"

	"CREATE TABLE region_use (\n"
	"  id INTEGER PRIMARY KEY, region_id INTEGER NOT NULL REFERENCES region,\n"
	"  thread_id INTEGER NOT NULL REFERENCES thread, calls INTEGER, open INTEGER,\n"
	"  wall_ns INTEGER, self_wall_ns INTEGER);\n"

	"CREATE TABLE region_count (\n"
	"  use_id INTEGER NOT NULL REFERENCES region_use,\n"
	"  event_id INTEGER NOT NULL REFERENCES region_event,\n"
	"  self INTEGER, value INTEGER NOT NULL, quality TEXT NOT NULL,\n"
	"  PRIMARY KEY (use_id, event_id)) WITHOUT ROWID;\n"

	"CREATE TABLE span (\n"
	"  thread_id INTEGER NOT NULL REFERENCES thread,\n"
	"  region_id INTEGER NOT NULL REFERENCES region, start_ns INTEGER, end_ns INTEGER);\n"

	"CREATE TABLE last_region (\n"
	"  thread_id INTEGER NOT NULL REFERENCES thread,\n"
	"  region_id INTEGER NOT NULL REFERENCES region,\n"
	"  open_ns INTEGER, leaving INTEGER NOT NULL, unrecorded INTEGER);\n"

	"CREATE TABLE kernel (id INTEGER PRIMARY KEY, name TEXT NOT NULL, symbol TEXT NOT NULL);\n"
	"CREATE TABLE device (id INTEGER PRIMARY KEY, backend TEXT NOT NULL, name TEXT NOT NULL);\n"
	"CREATE TABLE gpu_counter (id INTEGER PRIMARY KEY, name TEXT NOT NULL);\n"

	"CREATE TABLE dispatch (\n"
	"  id INTEGER PRIMARY KEY, thread_id INTEGER NOT NULL REFERENCES thread,\n"
	"  kernel_id INTEGER REFERENCES kernel, device_id INTEGER REFERENCES device,\n"
	"  region_id INTEGER REFERENCES region, queue INTEGER, status TEXT NOT NULL,\n"
	"  error INTEGER, launch_ns INTEGER, start_ns INTEGER, end_ns INTEGER,\n"
	"  grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,\n"
	"  group_x INTEGER, group_y INTEGER, group_z INTEGER, local_bytes INTEGER);\n"

	"CREATE TABLE dispatch_count (\n"
	"  dispatch_id INTEGER NOT NULL REFERENCES dispatch,\n"
	"  counter_id INTEGER NOT NULL REFERENCES gpu_counter, value REAL NOT NULL,\n"
	"  PRIMARY KEY (dispatch_id, counter_id)) WITHOUT ROWID;\n"

	"CREATE TABLE sampling (\n"
	"  event TEXT NOT NULL, unit TEXT NOT NULL, sampler TEXT NOT NULL, period INTEGER,\n"
	"  user_only INTEGER NOT NULL, count INTEGER NOT NULL, cut INTEGER NOT NULL);\n"

	"CREATE TABLE module (id INTEGER PRIMARY KEY, path TEXT NOT NULL, build_id TEXT NOT NULL);\n"

	"CREATE TABLE function (\n"
	"  id INTEGER PRIMARY KEY, module_id INTEGER REFERENCES module,\n"
	"  name TEXT NOT NULL, file TEXT NOT NULL);\n"

	"CREATE TABLE location (\n"
	"  id INTEGER PRIMARY KEY, function_id INTEGER NOT NULL REFERENCES function,\n"
	"  line INTEGER, file_offset INTEGER, inlined INTEGER NOT NULL);\n"

	"CREATE TABLE stack (\n"
	"  id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES stack,\n"
	"  location_id INTEGER NOT NULL REFERENCES location);\n"

	"CREATE TABLE sample (\n"
	"  thread_id INTEGER NOT NULL REFERENCES thread, stack_id INTEGER NOT NULL REFERENCES stack,\n"
	"  region_id INTEGER REFERENCES region, count INTEGER NOT NULL, weight INTEGER NOT NULL);\n"

	"CREATE TABLE note (\n"
	"  topic TEXT NOT NULL, is_loss INTEGER NOT NULL, count INTEGER, text TEXT NOT NULL);\n";
/* clang-format on */
