//SAGA     JOB
//* The second step kills qjob, unless it finds the file "mended"; then it fails.
//HOLD     EXEC PGM=true,UNDO='sh -c "echo &CENTS >released"'
//SEND     EXEC PGM=sh
//RECEIPT  DD DSN=./receipt,DISP=(NEW,CATLG,DELETE)
//SYSIN    DD *
[ -e mended ] || kill -KILL $PPID
exit 3
/*
