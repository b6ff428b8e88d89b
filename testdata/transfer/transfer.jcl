//TRANSFER JOB
//* Moves money between two accounts, or else leaves both as they were.
//* In a copy of this directory, after ./open-bank:
//*     qjob transfer.jcl --run-id t1 --set FROM=MILL --set TO=DAIRY \
//*         --set CENTS=2500
//         EXPORT SYMLIST=*
//*
//DEBIT    EXEC PGM=./book,PARM='&FROM -&CENTS',
//         UNDO='./book &FROM &CENTS'
//*
//* A step with a queue commits once. Its UNDO needs --once for that.
//SUBMIT   EXEC PGM=IEBGENER,
//         UNDO='qput CLEARING --once cancel-&RUNID -d "cancel &RUNID"'
//SYSUT1   DD *,SYMBOLS=JCLONLY
pay &RUNID &TO &CENTS
//SYSUT2   DD QUEUE=CLEARING
//*
//* This changes nothing, so it has nothing to undo.
//CONFIRM  EXEC PGM=grep,PARM='-qxF &TO',RETRY=(2,10ms)
//SYSIN    DD DSN=reachable.txt,DISP=SHR
//*
//CREDIT   EXEC PGM=./book,PARM='&TO &CENTS',
//         UNDO='./book &TO -&CENTS'
//*
//ANNOUNCE EXEC PGM=IEBGENER
//SYSUT1   DD *,SYMBOLS=JCLONLY
&RUNID &FROM &TO &CENTS
//SYSUT2   DD TOPIC=transfers/done
