needs = [base_dep, cc.find_library('m')]
sources = files(
  'datum.c',
  'evaluate.c',
  'expr.c',
  'linear.c',
  'predicate.c',
  'predicate_bind.c',
  'predicate_print.c',
  'schema.c',
  'type.c',
)
