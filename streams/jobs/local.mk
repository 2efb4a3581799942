libstepscope_a_SOURCES += \
	streams/jobs/digests.c streams/jobs/digests.h \
	streams/jobs/eviction.c streams/jobs/eviction.h \
	streams/jobs/finding_json.c \
	streams/jobs/findings.c streams/jobs/findings.h \
	streams/jobs/history.c streams/jobs/history.h \
	streams/jobs/job.c streams/jobs/job.h \
	streams/jobs/job_json.c \
	streams/jobs/job_list.c streams/jobs/job_list.h \
	streams/jobs/job_walk.c streams/jobs/job_walk.h \
	streams/jobs/mirror.c streams/jobs/mirror.h
