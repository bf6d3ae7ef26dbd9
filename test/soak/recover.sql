-- What an operator does after a crash. The maintenance worker comes back by itself.
SELECT format('COMMIT PREPARED %L', gid) FROM pg_prepared_xacts \gexec
SELECT sqm_sim_resume(name) FROM sqm_simulations WHERE state <> 'running';
