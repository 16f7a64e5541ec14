needs = [base_dep, cc.find_library('m', static: false)]
sources = files(
  'datum.c',
  'evaluate.c',
  'expr.c',
  'expr_json.c',
  'linear.c',
  'made_type.c',
  'predicate.c',
  'predicate_bind.c',
  'predicate_print.c',
  'schema.c',
  'shape.c',
  'type.c',
  'whole_json.c',
  'whole_print.c',
  'whole_walk.c',
)
