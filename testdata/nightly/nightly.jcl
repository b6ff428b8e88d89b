//NIGHTLY  JOB
//* Posts a day's payments. In a copy of this directory:
//*     cobc -x post.cob
//*     qjob nightly.jcl --run-id "$(date +%F)"
//* The same command again finishes a night that was cut short.
//         SET INPUT=payments.txt
//*
//DEFINE   EXEC PGM=CSQUTIL
//SYSPRINT DD DUMMY
//SYSIN    DD *
COMMAND FAILURE(STOP)
//CSQUCMD  DD *
DEFINE QLOCAL(PAY.DUE) REPLACE
DEFINE QLOCAL(PAY.POSTED) REPLACE
DEFINE QLOCAL(PAY.REJECTED) REPLACE
DEFINE QLOCAL(PAY.PARKED) REPLACE
//*
//* qput commits for itself, so --once makes it safe to run twice.
//LOAD     EXEC PGM=qput,PARM='PAY.DUE --once payments-&RUNID',
//         COND=(4,LT)
//SYSIN    DD DSN=&INPUT,DISP=SHR
//*
//* The program sees three files. It ends with 4 if it rejects any.
//POST     EXEC PGM=./post,OKRC=4,COND=(4,LT)
//PAYMENTS DD QUEUE=PAY.DUE,DISP=SHR
//POSTED   DD QUEUE=PAY.POSTED,DISP=MOD
//REJECTED DD QUEUE=PAY.REJECTED,DISP=MOD
//SYSOUT   DD DSN=totals.txt,DISP=MOD
//*
//DRAIN    EXEC PGM=IEBGENER,COND=(4,LT)
//SYSUT1   DD QUEUE=PAY.POSTED
//SYSUT2   DD DSN=posted(+1),DISP=(NEW,CATLG,DELETE)
//*
//DEAD     EXEC PGM=dlqhandler,COND=(4,LT)
//SYSIN    DD *
REASON(MQRC_Q_FULL) ACTION(RETRY)
ACTION(FWD) FWDQ(PAY.PARKED)
//*
//* Whatever happened above, say what is left. A warning is code 1.
//ALERT    EXEC PGM=qdepth-alert,OKRC=1,COND=EVEN,
//         PARM='--warn 1 --crit 1000 PAY.DUE PAY.REJECTED PAY.PARKED'
