/* program.h - the command that a step stands for, and where its program is. */
#ifndef QD_JOB_PROGRAM_H
#define QD_JOB_PROGRAM_H

#include "format/variables.h"
#include "job/job.h"

#include <limits.h>

/* Adds the program and its arguments, given the text of the step's PARM. */
int qd_program_command(const struct qd_job_step *step, const char *parm, struct qd_variables *words,
                       struct qd_error *error);

/* The PATH of this process, or the system's. */
const char *qd_program_search_path(void);

/* Relative names, those in the search path too, start from the directory.  QD_RC_UNAVAILABLE. */
int qd_program_find(const char *name, const char *search_path, const char *directory,
                    char path[PATH_MAX], struct qd_error *error);

#endif
