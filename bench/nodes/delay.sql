-- Make a node wait before each answer, as a distant one would seem to.
ALTER FUNCTION _sqm_node_steps RENAME TO prompt_answer;
SELECT format('CREATE FUNCTION _sqm_node_steps(%s) RETURNS record LANGUAGE sql
               AS $$ SELECT pg_sleep(0.2); SELECT * FROM prompt_answer(%s) $$',
              pg_get_function_arguments(oid), array_to_string(proargnames[:pronargs], ', '))
FROM pg_proc WHERE proname = 'prompt_answer' \gexec
