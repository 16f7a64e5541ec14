datadir = get_option('datadir')
install_data('kp.bash', rename: 'kp', install_dir: datadir / 'bash-completion/completions')
install_data('kp.zsh', rename: '_kp', install_dir: get_option('zsh_dir') != '' ?
  get_option('zsh_dir') : datadir / 'zsh/site-functions')
install_data('../README.md', '../CHANGELOG.md', install_dir: datadir / 'doc/kp')
install_subdir('../docs', install_dir: datadir / 'doc/kp')
install_subdir('../examples', install_dir: datadir / 'doc/kp',
  exclude_files: ['demo', 'meson.build'])

# Debian's Python does not search meson's folder, unless the prefix is /usr.
python = import('python').find_installation()
python_dir = python.get_install_dir()
searched = run_command(python, '-c',
  'import site; print(site.getusersitepackages(), *site.getsitepackages(), sep="\\n")', check: true)
foreach folder : searched.stdout().split('\n')
  if folder.startswith(get_option('prefix') / 'lib')
    python_dir = folder
    break
  endif
endforeach
install_data('../report/python/kp.py', install_dir: python_dir)

if scdoc.found()
  manual = executable('kp-manual', 'manual.c', dependencies: cli_dep)
  custom_target('manual',
    input: 'kp.1.scd',
    output: 'man1',
    command: [manual, scdoc, '@INPUT@', '@OUTPUT@', get_option('prefix') / datadir / 'doc/kp/docs'],
    install: true,
    install_dir: get_option('mandir'))
endif
