\echo Use "ALTER EXTENSION sqm UPDATE" to load this file. \quit

-- Streams: their settings and state

-- Streams: health and repair

-- Streams: verifying

-- Streams: regions and labels

-- Streams: kinds of source

-- The private tables
