/* jcl.c - a job is read or has its errors named, and one that is sound can be decided on. */
#define REPLAY_STRIDE 3

#include "job/runner.h"

#include "fuzz.h"

static void add_source(struct qd_buffer *saved, const char *member, struct qd_bytes text)
{
	qd_buffer_add_sized(saved, qd_bytes_of(member));
	qd_buffer_add_sized(saved, qd_bytes_of("file"));
	qd_buffer_add_sized(saved, text);
}

/* Steps end in each way in turn. */
static void decide_all(const struct qd_job *job)
{
	size_t count = qd_job_step_count(job);
	struct qd_run run = { .job = job,
		              .row.first_step = job->restart,
		              .steps = calloc(count + 1, sizeof(*run.steps)) };

	REQUIRE(run.steps);
	for (size_t i = 0; i < count; i++) {
		REQUIRE(qd_job_step_at(job, i)->program[0] != '\0');
		REQUIRE(strlen(qd_job_step_at(job, i)->name) <= QD_STEP_NAME_MAX);
		run.steps[i].code = (int)i;
		run.steps[i].state = qd_run_why_skip(&run, i)
		                             ? QD_STEP_SKIPPED
		                             : (enum qd_step_state)(QD_STEP_SUCCEEDED + i % 3);
	}
	free(run.steps);
}

FUZZ(SEED("//J JOB (1),COND=(9,LT),RESTART=B\n// SET A='x y',B=(0,NE)\n// EXPORT SYMLIST=*\n"
          "//A EXEC PGM=p,PARM='&A. \"&C\"',COND=&B,\n//  UNDO='u',RETRY=(1,2s),OKRC=4\n"
          "//SYSIN DD *,DLM=ZZ,SYMBOLS=JCLONLY\n&A\nZZ\n// DD QUEUE=Q,LIMIT=1,RECFM=F,LRECL=8\n"
          "//T DD DSN=&&T(M),DISP=(,PASS)\n//B EXEC PGM=BPXBATCH,PARM='PGM a'\n"
          "//G DD DSN=g(+1),DISP=(NEW,CATLG,DELETE)\n//R DD DSN=*.A.T,DISP=OLD\n"
          "//P DD PATH='p',PATHOPTS=(OCREAT),PATHDISP=KEEP\n//N DD TOPIC=a/b,FORMAT=jsonl\n//\n"),
     SEED("// JCLLIB ORDER=(a)\n//P PROC X=1\n//S EXEC M,COND=((4,LT),EVEN)\n// PEND\n"
          "//C EXEC P,X=2,PARM.S=z\n//S.IN.SYSIN DD DDNAME=D\n//D DD DATA\n//\n/*\n"
          "// IF (C.S.RC >= 4 | \xc2\xac"
          "ABEND) AND C.RUN=TRUE &\n//  ABENDCC=S0C4 THEN\n"
          "// INCLUDE MEMBER=M\n// ELSE\n// EXEC PGM=IEFBR14\n// ENDIF\n"),
     SEED("//A EXEC PGM=CSQUTIL,PARM='aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaX00000100\n"
          "//             b'  note                                                X00000200\n"
          "//  more\n//CSQUCMD DD *\nDEFINE QLOCAL(A)\n//O DD SYSOUT=*\n"
          "COMMAND MAKEDEF(O) FAILURE(STOP)\nCOPY Q(a) DD(O)\nLOAD DD(SYSIN) SKIPMSGS(1)\n"))
{
	struct qd_buffer saved = { 0 };
	struct qd_job job = { 0 };
	struct qd_job again = { 0 };
	struct qd_job_request request = { .settings = "C=it's\n", .run_id = "1" };

	add_source(&saved, "", input.bytes);
	add_source(&saved, "M", qd_bytes_of("//IN EXEC PGM=m,PARM=&X\n//SYSIN DD DUMMY\n"));
	request.saved = qd_buffer_bytes(&saved);
	REQUIRE(ACCEPTS(qd_job_read(&request, &job, &error)));
	if (job.error_count == 0)
		decide_all(&job);

	/* What it saves is the same job. */
	request.saved = qd_buffer_bytes(&job.sources);
	REQUIRE(ACCEPTS(qd_job_read(&request, &again, &error)));
	REQUIRE(again.digest == job.digest && again.error_count == job.error_count);
	qd_job_inspect(&job);
	qd_job_free(&job);
	qd_job_free(&again);
	qd_buffer_free(&saved);
}
