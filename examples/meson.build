# The same optimization in every build, so that the manual's output for it holds.
executable('shop', 'shop.c', override_options: ['optimization=2', 'debug=true', 'b_sanitize=none'])
