//DAY      JOB COND=(1,LT)
//* A day at Harbour Bank; see README.md. Code 1 means that something
//* was set aside or awaits a person. A higher one ends the job.
//         SET PAYMENTS=payments.txt
//*
//* The file goes in whole or not at all, and never a second time.
//LOAD     EXEC PGM=qput,PARM='PAYMENTS &PAYMENTS --once &PAYMENTS'
//*
//* It triggers the COBOL program, whose output triggers the screening.
//INTAKE   EXEC PGM=qtrigger,OKRC=1
//*
//* Each approved payment is a run of the saga in transfer.jcl.
//TRANSFER EXEC PGM=qwork,PARM='APPROVED -j 4 -- bin/transfer',OKRC=1
//*
//* ---- The subscribers ----
//FRAUD    EXEC PGM=qsql,
//         PARM='FRAUD.FEED --db harbour.db --sql @sql/habits.sql'
//COMPLY   EXEC PGM=IEBGENER
//SYSUT1   DD QUEUE=COMPLIANCE
//SYSUT2   DD DSN=compliance.jsonl,DISP=MOD
//AUDIT    EXEC PGM=IEBGENER
//SYSUT1   DD QUEUE=AUDIT
//SYSUT2   DD DSN=audit.jsonl,DISP=MOD
//NOTIFY   EXEC PGM=qdispatch,PARM=run,OKRC=1
//DEAD     EXEC PGM=dlqhandler,PARM='--rules dead.rules'
//*
//* ---- The other bank, which would run the last two steps itself ----
//SEND     EXEC PGM=qchannel
//RECEIVE  EXEC PGM=qchannel,PARM='-m ./UPLAND'
//CREDIT   EXEC PGM=qsql,
//         PARM='-m ./UPLAND CREDITS --db upland.db --sql @sql/post.sql'
//*
//* ---- The balances, brought up to date and then made from nothing ----
//PROJECT  EXEC PGM=qsql,
//         PARM='AUDIT --project day --db view.db --sql @sql/post.sql'
//SCRATCH  EXEC PGM=CSQUTIL
//REBUILT  DD DSN=rebuilt.db,DISP=(MOD,DELETE)
//SYSPRINT DD DUMMY
//SYSIN    DD *
EMPTY QUEUE(REPLAYED)
//REPLAY   EXEC PGM=qreplay,PARM=AUDIT
//SYSOUT   DD QUEUE=REPLAYED
//REBUILD  EXEC PGM=qsql,PARMDD=OPTIONS
//OPTIONS  DD *
REPLAYED --db rebuilt.db --init @sql/balances.sql --sql @sql/post.sql
//*
//PROVE    EXEC PGM=bin/reconcile
