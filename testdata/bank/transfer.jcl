//TRANSFER JOB
//* The saga of one payment. If a step fails, those before it are undone.
//         EXPORT SYMLIST=*
//*
//DEBIT    EXEC PGM=bin/book,PARM='&PAYER SUSPENSE &CENTS',
//         UNDO='bin/book SUSPENSE &PAYER &CENTS'
//*
//CREDIT   EXEC PGM=bin/book,PARM='SUSPENSE &PAYEE &CENTS',
//         UNDO='bin/book &PAYEE SUSPENSE &CENTS'
//*
//* Every subscriber gets its copy in the commit that ends the step.
//PUBLISH  EXEC PGM=IEBGENER
//SYSUT1   DD *,SYMBOLS=JCLONLY
{"ref":"&REF","payer":"&PAYER","payee":"&PAYEE","cents":&CENTS}
//SYSUT2   DD TOPIC=transfers/&PAYER/&PAYEE
