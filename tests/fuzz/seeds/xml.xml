<?xml version="1.0" encoding="utf-8"?><!DOCTYPE r [<!ENTITY e "x">]><!-- c --><p:r a='&lt;&#x41;' b><e/>&e; & <![CDATA[d]]><u></p:r>
