datadir = get_option('datadir')
install_data('kp.bash', rename: 'kp', install_dir: datadir / 'bash-completion/completions')
install_data('kp.zsh', rename: '_kp', install_dir: get_option('zsh_dir') != '' ?
  get_option('zsh_dir') : datadir / 'zsh/site-functions')
install_data('../README.md', install_dir: datadir / 'doc/kp')
install_subdir('../docs', install_dir: datadir / 'doc/kp')
install_subdir('../examples', install_dir: datadir / 'doc/kp',
  exclude_files: ['demo', 'meson.build'])

if scdoc.found()
  manual = executable('kp-manual', 'manual.c', dependencies: cli_dep)
  custom_target('manual',
    input: 'kp.1.scd',
    output: 'man1',
    command: [manual, scdoc, '@INPUT@', '@OUTPUT@', get_option('prefix') / datadir / 'doc/kp/docs'],
    install: true,
    install_dir: get_option('mandir'))
endif
