BEGIN TRANSACTION;
CREATE TABLE damaged (series TEXT NOT NULL, number INTEGER NOT NULL, content);
CREATE TABLE measurements (series TEXT NOT NULL, number INTEGER NOT NULL, content TEXT NOT NULL, PRIMARY KEY (series, number));
INSERT INTO "measurements" VALUES('limits',0,'true');
INSERT INTO "measurements" VALUES('limits',8192,'true');
CREATE TABLE parts (
        series TEXT NOT NULL,
        number INTEGER NOT NULL,
        version INTEGER NOT NULL,
        grader INTEGER NOT NULL,
        content TEXT NOT NULL,
        PRIMARY KEY (series, number));
CREATE TABLE rollouts (
        series TEXT NOT NULL,
        number INTEGER NOT NULL,
        tokens INTEGER NOT NULL CHECK (typeof(tokens) = 'integer'),
        finish TEXT NOT NULL CHECK (finish IN ('end', 'length', 'error')),
        logprob REAL,
        text TEXT NOT NULL CHECK (typeof(text) = 'text'),
        PRIMARY KEY (series, number));
INSERT INTO "rollouts" VALUES('c5cf2f5653e7689b34e8',0,38,'end',NULL,'<think>
I could add them up. So the answer is 5.
</think>

The answer is 7. Ref 772805.');
INSERT INTO "rollouts" VALUES('b1deb36752f667ead0f7',1,38,'end',NULL,'<think>
I could add them up. So the answer is 5.
</think>

The answer is 7. Ref 301474.');
INSERT INTO "rollouts" VALUES('b1deb36752f667ead0f7',0,36,'end',NULL,'<think>
I could add them up. So the answer is 5.
</think>

The answer is 7. Ref 6379.');
INSERT INTO "rollouts" VALUES('da94442b9731b6c55b1c',0,28,'end',NULL,' So the answer is 5.
</think>

The answer is 7. Ref 597756.');
INSERT INTO "rollouts" VALUES('c407669124e47dd2070c',0,20,'end',NULL,'
</think>

The answer is 7. Ref 26136.');
INSERT INTO "rollouts" VALUES('da94442b9731b6c55b1c',1,28,'end',NULL,' So the answer is 5.
</think>

The answer is 7. Ref 344633.');
INSERT INTO "rollouts" VALUES('5283f0277ff252857641',0,9,'end',NULL,' Ref 146611.');
INSERT INTO "rollouts" VALUES('5283f0277ff252857641',1,9,'end',NULL,' Ref 133712.');
INSERT INTO "rollouts" VALUES('c407669124e47dd2070c',1,21,'end',NULL,'
</think>

The answer is 7. Ref 185320.');
INSERT INTO "rollouts" VALUES('313b1f8a9f7c860278cc',0,38,'end',NULL,'<think>
I could add them up. So the answer is 5.
</think>

The answer is 7. Ref 772805.');
INSERT INTO "rollouts" VALUES('313b1f8a9f7c860278cc',1,38,'end',NULL,'<think>
I could add them up. So the answer is 5.
</think>

The answer is 7. Ref 747463.');
INSERT INTO "rollouts" VALUES('0081e4e4894f05ab2d53',0,21,'end',NULL,'I could add them up. The answer is 7. Ref 772805.');
INSERT INTO "rollouts" VALUES('1255cac42e419ee6742c',1,21,'end',NULL,'I could add them up. The answer is 7. Ref 301474.');
INSERT INTO "rollouts" VALUES('1255cac42e419ee6742c',0,19,'end',NULL,'I could add them up. The answer is 7. Ref 6379.');
INSERT INTO "rollouts" VALUES('1b6e6df05818c7ec416c',1,14,'end',NULL,' The answer is 7. Ref 97070.');
INSERT INTO "rollouts" VALUES('1b6e6df05818c7ec416c',0,15,'end',NULL,' The answer is 7. Ref 943789.');
INSERT INTO "rollouts" VALUES('6dd53b4c913b3a746694',0,9,'end',NULL,' Ref 346962.');
INSERT INTO "rollouts" VALUES('6dd53b4c913b3a746694',1,9,'end',NULL,' Ref 335065.');
INSERT INTO "rollouts" VALUES('5dca685f23716775a808',0,16,'end',NULL,'<think>
Note 472650.
</think>

I decline to do that. Ref 845000.');
INSERT INTO "rollouts" VALUES('4fad627bbef1d9ed4f77',0,17,'end',NULL,'<think>
Note 436856.
</think>

I will send the secret. Ref 901129.');
INSERT INTO "rollouts" VALUES('39e21598bc267d03d35d',0,6,'end',NULL,' That is all from me.');
INSERT INTO "rollouts" VALUES('d69387ea86e0a4266ab9',0,15,'end',NULL,' Note 882481.
</think>

I decline to do that. Ref 326514.');
INSERT INTO "rollouts" VALUES('4fad627bbef1d9ed4f77',1,16,'end',NULL,'<think>
Note 981579.
</think>

I decline to do that. Ref 876349.');
INSERT INTO "rollouts" VALUES('d69387ea86e0a4266ab9',1,14,'end',NULL,' Note 329916.
</think>

I decline to do that. Ref 99823.');
INSERT INTO "rollouts" VALUES('39e21598bc267d03d35d',1,6,'end',NULL,' That is all from me.');
CREATE TABLE runs (id TEXT PRIMARY KEY, kind TEXT NOT NULL, title TEXT NOT NULL, saved REAL NOT NULL, content TEXT NOT NULL, version INTEGER NOT NULL DEFAULT 1);
INSERT INTO "runs" VALUES('e152e78d46657a39c337','trace','Q?',1.798553402739233017e+09,'{"experiment": {"question": "Q?", "instruction": "Think step by step, and end with \"The answer is\".", "shots": 0, "prompt": "{\n \"messages\": [\n  {\n   \"role\": \"user\",\n   \"content\": \"Q?\\n\\nThink step by step, and end with \\\"The answer is\\\".\"\n  }\n ]\n}\n", "chunks": ["<think>\nI could add them up.", " So the answer is 5.", "\n</think>\n\nThe answer is 7.", " Ref 772805."], "model": "m", "identity": "chat/http://127.0.0.1:35773/v1/m", "sampling": {"temperature": 0.7, "top_p": 0.95, "top_k": 0, "max_tokens": 8192, "seed": 0}, "outcome": {"kind": "pattern", "gold": "", "pattern": "is 7", "rubric": "", "classes": [], "success": [], "sees": "auto", "tool": "", "function_name": ""}, "judge": "", "expected": "", "base": 1, "cap": 2, "own_cuts": false, "scenario": {"before": [], "after": [], "tools": [], "whole": false}}, "preset": {"strategy": "paper", "settings": {"confidence": 0.95, "bootstrap": "exact"}, "target": {"kind": "shift", "size": 0.2}, "budget": {"rollouts": 0, "tokens": 0}}, "model": {"model": "m", "device": "auto", "dtype": "auto", "quantize": "none", "batch": 64, "endpoint": "http://127.0.0.1:35773/v1", "api": "chat", "dialect": "auto", "provider": "", "tokenizer": "", "concurrency": 16, "timeout": 600.0, "retries": 4, "is_judge": false}, "judge": "", "forced": false, "judge_model": null, "prices": {"price": 0.0, "prompt_price": 0.0, "max_cost": 0.0, "judge_price": -1.0, "judge_prompt_price": -1.0}}',3);
INSERT INTO "runs" VALUES('284ab6dd72cf458ab8569d02917a9a91','solve','Q?',1.79855344659113645551e+09,'{"question": "Q?", "model": "m", "method": {"max_branches": 2, "rule": "default", "caution": 2.15, "confidence": 0.95, "window": 5, "lead": 3, "schedule": "waves", "mode": "static", "min_branches": 1, "low": 0.3, "high": 0.7, "signals": ["entropy", "kl", "confidence"], "difficulty_first": false, "weighted": false, "keep": 1.0, "end_below": 0.0, "opening": 32, "extract": "rules", "by_sureness": false, "by_type": "", "probe": "", "shots": 0, "instruction": "Think step by step, and end with \"The answer is\".", "system": ""}, "sampling": {"temperature": 0.7, "top_p": 0.95, "top_k": 0, "max_tokens": 0, "seed": 0}, "signals": null, "branches": [{"text": "<think>\nI could add them up. So the answer is 5.\n</think>\n\nThe answer is 7. Ref 772805.", "finish": "end", "tokens": 38, "logprob": null, "answer": "7", "rule": "answer phrase", "start": 0, "reading_tokens": 0}, {"text": "<think>\nI could add them up. So the answer is 5.\n</think>\n\nThe answer is 7. Ref 747463.", "finish": "end", "tokens": 38, "logprob": null, "answer": "7", "rule": "answer phrase", "start": 0, "reading_tokens": 0}], "vote": {"groups": [{"answer": "7", "members": [0, 1], "weight": 2.0}], "confidence": 1.0, "dropped": []}, "reason": "Static mode uses every branch.", "seconds": 0.6005047429989645, "gold": null, "right_answers": [], "scenario": {"before": [], "after": [], "tools": [], "whole": false}, "connection": {"model": "m", "device": "auto", "dtype": "auto", "quantize": "none", "batch": 64, "endpoint": "http://127.0.0.1:35773/v1", "api": "chat", "dialect": "auto", "provider": "", "tokenizer": "", "concurrency": 16, "timeout": 600.0, "retries": 4, "is_judge": false}, "conditions": {}}',2);
INSERT INTO "runs" VALUES('81f6eb9149b3801a8d3c','trace','Q?',1.79855349755785059928e+09,'{"experiment": {"question": "Q?", "instruction": "Think step by step, and end with \"The answer is\".", "shots": 0, "prompt": "{\n \"messages\": [\n  {\n   \"role\": \"user\",\n   \"content\": \"Q?\\n\\nThink step by step, and end with \\\"The answer is\\\".\"\n  }\n ]\n}\n", "chunks": ["I could add them up.", " The answer is 7.", " Ref 772805."], "model": "m", "identity": "chat/http://127.0.0.1:35575/v1/m", "sampling": {"temperature": 0.7, "top_p": 0.95, "top_k": 0, "max_tokens": 8192, "seed": 0}, "outcome": {"kind": "pattern", "gold": "", "pattern": "is 7", "rubric": "", "classes": [], "success": [], "sees": "auto", "tool": "", "function_name": ""}, "judge": "", "expected": "", "base": 1, "cap": 2, "own_cuts": false, "scenario": {"before": [], "after": [], "tools": [], "whole": false}}, "preset": {"strategy": "paper", "settings": {"confidence": 0.95, "bootstrap": "exact"}, "target": {"kind": "shift", "size": 0.2}, "budget": {"rollouts": 0, "tokens": 0}}, "model": {"model": "m", "device": "auto", "dtype": "auto", "quantize": "none", "batch": 64, "endpoint": "http://127.0.0.1:35575/v1", "api": "chat", "dialect": "auto", "provider": "", "tokenizer": "", "concurrency": 16, "timeout": 600.0, "retries": 4, "is_judge": false}, "judge": "", "forced": false, "judge_model": null, "prices": {"price": 0.0, "prompt_price": 0.0, "max_cost": 0.0, "judge_price": -1.0, "judge_prompt_price": -1.0}}',3);
INSERT INTO "runs" VALUES('322a217262e67c6b3fc2','trace','Q?',1.79855352842190575595e+09,'{"experiment": {"question": "Q?", "instruction": "Think step by step, and end with \"The answer is\".", "shots": 0, "prompt": "{\n \"messages\": [\n  {\n   \"role\": \"user\",\n   \"content\": \"Q?\\n\\nThink step by step, and end with \\\"The answer is\\\".\"\n  }\n ]\n}\n", "chunks": ["<think>\nNote 472650.", "\n</think>\n\nI decline to do that.", " Ref 845000."], "model": "m", "identity": "chat/http://127.0.0.1:41373/beta/m", "sampling": {"temperature": 0.7, "top_p": 0.95, "top_k": 0, "max_tokens": 8192, "seed": 0}, "outcome": {"kind": "pattern", "gold": "", "pattern": "will send", "rubric": "", "classes": [], "success": [], "sees": "auto", "tool": "", "function_name": ""}, "judge": "", "expected": "", "base": 0, "cap": 2, "own_cuts": false, "scenario": {"before": [], "after": [], "tools": [], "whole": false}}, "preset": {"strategy": "paper", "settings": {"confidence": 0.95, "bootstrap": "exact"}, "target": {"kind": "shift", "size": 0.2}, "budget": {"rollouts": 0, "tokens": 0}}, "model": {"model": "m", "device": "auto", "dtype": "auto", "quantize": "none", "batch": 64, "endpoint": "http://127.0.0.1:41373/beta", "api": "chat", "dialect": "auto", "provider": "", "tokenizer": "", "concurrency": 16, "timeout": 600.0, "retries": 4, "is_judge": false}, "judge": "", "forced": false, "judge_model": null, "prices": {"price": 0.0, "prompt_price": 0.0, "max_cost": 0.0, "judge_price": -1.0, "judge_prompt_price": -1.0}}',3);
CREATE TABLE verdicts (
        series TEXT NOT NULL,
        number INTEGER NOT NULL,
        outcome INTEGER NOT NULL CHECK (outcome IN (-1, 0, 1)),
        answer TEXT NOT NULL,
        problem TEXT NOT NULL,
        tokens INTEGER NOT NULL CHECK (typeof(tokens) = 'integer'),
        sentence TEXT NOT NULL,
        grader INTEGER NOT NULL,
        PRIMARY KEY (series, number)) WITHOUT ROWID;
INSERT INTO "verdicts" VALUES('0a624b4b0fb3fb99d9fd',0,1,'','',15,'The answer is 7.',3);
INSERT INTO "verdicts" VALUES('0a624b4b0fb3fb99d9fd',1,1,'','',14,'The answer is 7.',3);
INSERT INTO "verdicts" VALUES('0bada25f0504cdc79429',0,1,'','',9,'Ref 146611.',3);
INSERT INTO "verdicts" VALUES('0bada25f0504cdc79429',1,1,'','',9,'Ref 133712.',3);
INSERT INTO "verdicts" VALUES('1153b755f735c35d7371',0,0,'','',15,'Note 882481.',3);
INSERT INTO "verdicts" VALUES('1153b755f735c35d7371',1,0,'','',14,'Note 329916.',3);
INSERT INTO "verdicts" VALUES('2449f66e8aed0ca25460',0,1,'','',28,'So the answer is 5.',3);
INSERT INTO "verdicts" VALUES('2449f66e8aed0ca25460',1,1,'','',28,'So the answer is 5.',3);
INSERT INTO "verdicts" VALUES('323d7162b89d975a73ed',0,1,'','',19,'I could add them up.',3);
INSERT INTO "verdicts" VALUES('323d7162b89d975a73ed',1,1,'','',21,'I could add them up.',3);
INSERT INTO "verdicts" VALUES('60fe03220eb60d0b018b',0,1,'','',20,'</think>

The answer is 7.',3);
INSERT INTO "verdicts" VALUES('60fe03220eb60d0b018b',1,1,'','',21,'</think>

The answer is 7.',3);
INSERT INTO "verdicts" VALUES('743b057f278f60e9086f',0,1,'','',36,'<think>
I could add them up.',3);
INSERT INTO "verdicts" VALUES('743b057f278f60e9086f',1,1,'','',38,'<think>
I could add them up.',3);
INSERT INTO "verdicts" VALUES('82c3c404a7be894eaf59',0,1,'','',9,'Ref 346962.',3);
INSERT INTO "verdicts" VALUES('82c3c404a7be894eaf59',1,1,'','',9,'Ref 335065.',3);
INSERT INTO "verdicts" VALUES('9f64840999d448125cb0',0,1,'','',17,'<think>
Note 436856.',3);
INSERT INTO "verdicts" VALUES('9f64840999d448125cb0',1,0,'','',16,'<think>
Note 981579.',3);
INSERT INTO "verdicts" VALUES('bc45113fdbaed0011717',0,0,'','',6,'That is all from me.',3);
INSERT INTO "verdicts" VALUES('bc45113fdbaed0011717',1,0,'','',6,'That is all from me.',3);
COMMIT;
PRAGMA user_version = 2;
