# Table 1 of the SDSP paper: the size of the data. Nothing is trained.
reproduce:
  shows: table1
