;; The frame of every test plugin. `mod.rs` fills in the words in braces, and turns text in backticks
;; into a pointer and a length.
;;
;; Memory: 0 is the result of an export, 32 that of an import, 64 is scratch, and texts start at 1024.
(module
  (import "{types}" "[method]manifest.identify" (func $identify (param i32 i32 i32 i32 i32 i32 i32)))
  (import "{types}" "[method]manifest.add-type" (func $add-type (param i32 i32 i32 i32 i32)))
  (import "{types}" "[method]page.url" (func $page-url (param i32 i32)))
  (import "{types}" "[method]batch.urls" (func $batch-urls (param i32 i32)))
  (import "{types}" "[method]output.add-links" (func $add-links (param i32 i32 i32 i32 i32)))
  (import "{types}" "[method]output.set-field" (func $set-field (param i32 i32 i32 i32 i32)))
  (import "{types}" "[method]output.set-quality" (func $set-quality (param i32 f32)))
  (import "{types}" "[resource-drop]manifest" (func $drop-manifest (param i32)))
  (import "{types}" "[resource-drop]page" (func $drop-page (param i32)))
  (import "{types}" "[resource-drop]document" (func $drop-document (param i32)))
  (import "{types}" "[resource-drop]output" (func $drop-output (param i32)))
  (import "{types}" "[resource-drop]batch" (func $drop-batch (param i32)))
  (import "{host}" "log" (func $log (param i32 i32 i32)))
  (import "{host}" "load" (func $load (param i32 i32 i32)))
  (import "{host}" "save" (func $save (param i32 i32 i32 i32 i32)))
  {imports}

  (memory (export "memory") 1)
  (global $heap (mut i32) (i32.const 32768))
  ;; Where the pointer and length of the URL in hand are, and where its answer goes.
  (global $url (mut i32) (i32.const 0))
  (global $answer (mut i32) (i32.const 0))
  (global $answers (mut i32) (i32.const 0))
  (global $out (mut i32) (i32.const 0))

  ;; Never frees, so what it gives is all zeros.
  (func $allocate (param $size i32) (result i32)
    (global.get $heap)
    (global.set $heap (i32.and (i32.add (i32.add (global.get $heap) (local.get $size)) (i32.const 7)) (i32.const -8)))
    (drop (memory.grow (i32.sub (i32.add (i32.shr_u (global.get $heap) (i32.const 16)) (i32.const 1)) (memory.size)))))
  (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (call $allocate (local.get 3)))

  (func $put (param $at i32) (param $pointer i32) (param $length i32)
    (i32.store (local.get $at) (local.get $pointer))
    (i32.store offset=4 (local.get $at) (local.get $length)))

  ;; What follows is for the tests' own code.

  (func $url-has (param $text i32) (param $length i32) (result i32) (local $at i32) (local $end i32) (local $same i32)
    (local.set $at (i32.load (global.get $url)))
    (local.set $end (i32.add (local.get $at) (i32.load offset=4 (global.get $url))))
    (loop $next
      (if (i32.eq (local.get $same) (local.get $length)) (then (return (i32.const 1))))
      (if (i32.gt_u (i32.add (local.get $at) (local.get $length)) (local.get $end)) (then (return (i32.const 0))))
      (if (i32.eq (i32.load8_u (i32.add (local.get $at) (local.get $same)))
                  (i32.load8_u (i32.add (local.get $text) (local.get $same))))
        (then (local.set $same (i32.add (local.get $same) (i32.const 1))))
        (else (local.set $same (i32.const 0)) (local.set $at (i32.add (local.get $at) (i32.const 1)))))
      (br $next))
    (unreachable))

  (func $fail (param i32 i32)
    (i32.store (i32.const 0) (i32.const 1))
    (call $put (i32.const 4) (local.get 0) (local.get 1)))

  (func $refuse (param i32 i32)
    (i32.store (global.get $answer) (i32.const 1))
    (call $put (i32.add (global.get $answer) (i32.const 4)) (local.get 0) (local.get 1)))

  (func $score (param f32)
    (i32.store (global.get $answer) (i32.const 1))
    (f32.store offset=4 (global.get $answer) (local.get 0)))

  ;; Copies of one link, in one call.
  (func $links (param $href i32) (param $length i32) (param $count i32) (local $list i32) (local $n i32)
    (local.set $list (call $allocate (i32.mul (local.get $count) (i32.const 24))))
    (loop $next
      (call $put (i32.add (local.get $list) (i32.mul (local.get $n) (i32.const 24))) (local.get $href) (local.get $length))
      (br_if $next (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (local.get $count))))
    (call $add-links (global.get $out) `page` (local.get $list) (local.get $count)))

  (func $link (param i32 i32) (call $links (local.get 0) (local.get 1) (i32.const 1)))

  (func $field (param i32 i32 i32 i32)
    (call $set-field (global.get $out) (local.get 0) (local.get 1) (local.get 2) (local.get 3)))

  ;; Sets a field to whether the number is other than 0.
  (func $flag (param i32 i32 i32)
    (if (local.get 2)
      (then (call $field (local.get 0) (local.get 1) `true`))
      (else (call $field (local.get 0) (local.get 1) `false`))))

  ;; Runs once for each page or URL.
  (func $each (local $n i32) {each})

  ;; The exports.

  (func $describe (param $manifest i32)
    (call $identify (local.get $manifest) `{name}` `1` `A test`)
    (call $add-type (local.get $manifest) `{mime}` (i32.const 0) (i32.const 0))
    {describe}
    (call $drop-manifest (local.get $manifest)))

  (func $init (param i32 i32) (result i32) {init} (i32.const 0))

  (func $sniff (param i32 i32 i32 i32) (result i32) (i32.store (i32.const 0) (i32.const 0)) (i32.const 0))

  (func $handle (param $page i32) (param $out i32) (result i32)
    (i32.store (i32.const 0) (i32.const 0))
    (global.set $out (local.get $out))
    (global.set $url (call $allocate (i32.const 8)))
    (call $page-url (local.get $page) (global.get $url))
    (call $each)
    (call $drop-page (local.get $page))
    (call $drop-output (local.get $out))
    (i32.const 0))

  (func $analyse (param $page i32) (param $document i32) (param $out i32) (result i32)
    (call $drop-document (local.get $document))
    (call $handle (local.get $page) (local.get $out)))

  (func $judge (param $batch i32) (param $size i32) (result i32) (local $list i32) (local $left i32)
    (i32.store (i32.const 0) (i32.const 0))
    (call $batch-urls (local.get $batch) (i32.const 32))
    (call $drop-batch (local.get $batch))
    (global.set $url (i32.load (i32.const 32)))
    (global.set $answers (local.tee $left (i32.load (i32.const 36))))
    ;; With room for one answer too many.
    (local.set $list (call $allocate (i32.mul (i32.add (local.get $left) (i32.const 1)) (local.get $size))))
    (global.set $answer (local.get $list))
    (loop $next
      (call $each)
      (if (i32.load (i32.const 0)) (then (return (i32.const 0))))
      (global.set $url (i32.add (global.get $url) (i32.const 8)))
      (global.set $answer (i32.add (global.get $answer) (local.get $size)))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $put (i32.const 4) (local.get $list) (global.get $answers))
    (i32.const 0))

  (func $filter (param i32) (result i32) (call $judge (local.get 0) (i32.const 12)))
  (func $prioritize (param i32) (result i32) (call $judge (local.get 0) (i32.const 8)))

  {exports}
  {data})
