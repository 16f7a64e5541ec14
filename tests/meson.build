subdir('drivers')
subdir('fuzz')
subdir('unit')
executable('tracefs-driver', 'vm/tracefs_driver.c', dependencies: tracefs_dep)
