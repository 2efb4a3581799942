libstepscope_a_SOURCES += \
	streams/jobs/digests.c streams/jobs/digests.h \
	streams/jobs/eviction.c streams/jobs/eviction.h \
	streams/jobs/finding_json.c \
	streams/jobs/findings.c streams/jobs/findings.h \
	streams/jobs/hangs.c streams/jobs/hangs.h \
	streams/jobs/history.c streams/jobs/history.h \
	streams/jobs/job.c streams/jobs/job.h \
	streams/jobs/job_json.c \
	streams/jobs/job_list.c streams/jobs/job_list.h \
	streams/jobs/job_profile.c streams/jobs/job_profile.h \
	streams/jobs/job_walk.c streams/jobs/job_walk.h \
	streams/jobs/mirror.c streams/jobs/mirror.h \
	streams/jobs/stacks.c streams/jobs/stacks.h \
	streams/jobs/stragglers.c streams/jobs/stragglers.h \
	streams/jobs/timings.c streams/jobs/timings.h \
	streams/jobs/world.c streams/jobs/world.h
